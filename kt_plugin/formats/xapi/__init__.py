"""xAPI 1.0.3 statements: their rules, and the answers in them. Standard library only."""
