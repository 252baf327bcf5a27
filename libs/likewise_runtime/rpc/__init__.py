"""gRPC servers and channels, and what every call has in common."""
