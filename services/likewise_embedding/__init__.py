"""The embedding service: the features of every image, computed once per image hash."""
