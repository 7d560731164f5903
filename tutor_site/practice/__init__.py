"""A very small LMS. The KT_PLUGIN setting, and no code here, tells kt_plugin of its answers."""
