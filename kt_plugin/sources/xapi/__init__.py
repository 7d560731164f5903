"""Receives xAPI statements, and keeps the answers among them."""
