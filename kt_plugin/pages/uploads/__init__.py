"""Pages that bring files into a course."""
