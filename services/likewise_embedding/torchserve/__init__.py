"""Inference through TorchServe: the archive, its handler, and the client."""
