"""How the schema tells the services, which it may not import, that the log changed without a `post_save`."""

from django.dispatch import Signal

# students: the ids of those whose attempts were edited, deleted or added in bulk.
log_changed = Signal()
