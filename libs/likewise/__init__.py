"""The Python client of Likewise."""
