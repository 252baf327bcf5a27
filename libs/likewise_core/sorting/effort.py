"""What each answer costs, in two-choice answers. These are assumptions, not timings of people."""

PLACEMENT = 2.0
SEARCH = 2.0
"""Added to a placement whose right group was not offered."""
SHEET = 1.0
TILE = 0.25
UNTICK = 0.5
NAME = 3.0
PAIR = 1.0


def of_placement(offered: bool) -> float:
    return PLACEMENT + (0 if offered else SEARCH)


def of_sheet(tiles: int, unticks: float) -> float:
    return SHEET + TILE * tiles + UNTICK * unticks
