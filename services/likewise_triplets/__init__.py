"""Lenses, the questions that they ask, and people's answers."""
