"""Files as people have them, read into one tidy table. Nothing here imports Django."""
