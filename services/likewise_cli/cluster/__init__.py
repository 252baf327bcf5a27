"""A whole cluster on loopback: for trying it, for tests and for the chaos run."""
