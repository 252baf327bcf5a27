"""Feeds, images and exports: the files that Likewise reads and writes."""
