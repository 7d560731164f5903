"""Stores what `kt_plugin.sources` reads from the host's own models."""
