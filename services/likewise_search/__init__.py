"""The search service: vectors under each lens's live metric, and look-alike search."""
