"""Sorting: the questions that finish a menu, their answers, and how right the menu is."""
