"""The LTI 1.3 tool. It is off, and nothing here is imported, until the setting `LTI_KEY_FILE` names its key.

`launches` checks a launch, `members` and `roster` apply roles, and `grades` writes to the gradebook. `client` is the
only way out to a platform. The doors are `pages/launching.py`, `pages/views/platform.py` and the command `kt_lti`.
"""
