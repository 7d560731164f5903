"""Follows the host's own models, as the `KT_PLUGIN` setting maps them."""
