"""From vectors to a dendrogram, and from a dendrogram to a taxonomy that people can shape."""

from likewise_core.hierarchy._linkage import METHODS, linkage
from likewise_core.hierarchy.cuts import cut, level, nmi

__all__ = ["METHODS", "cut", "level", "linkage", "nmi"]
