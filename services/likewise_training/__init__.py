"""Metrics: learning them, their versions, and what the answers say about people and progress."""
