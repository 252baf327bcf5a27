"""Sources: what each remembers, lists and drops, and its syncing from a URL."""
