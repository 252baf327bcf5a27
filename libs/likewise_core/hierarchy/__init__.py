"""From vectors to a dendrogram, and from a dendrogram to a taxonomy that people can shape."""

from likewise_core.hierarchy._linkage import EXACT_LIMITS, METHODS, linkage
from likewise_core.hierarchy._sharded import sharded_linkage
from likewise_core.hierarchy.cuts import cut, level, nmi

__all__ = [
    "EXACT_LIMITS",
    "METHODS",
    "cut",
    "level",
    "linkage",
    "nmi",
    "sharded_linkage",
]
