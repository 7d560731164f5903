"""The one way in for an answer, whatever its source: its record, its place, and the writes."""
