"""Sorting items into settled leaves: the placer, what to ask next, and how right the result is."""
