"""Every write. Services trust their caller: the doors check `kt_plugin.access` first."""
