"""What is derived from a student's log: scoring new answers, replaying, and announcing."""
