"""The operations. Each starts from `access`, calls a service or report, and returns rows for its `Shape`.

Docstrings here are the descriptions in the OpenAPI schema.
"""
