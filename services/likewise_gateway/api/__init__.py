"""The HTTP API: every RPC by the Connect protocol, and the storefront's routes."""
