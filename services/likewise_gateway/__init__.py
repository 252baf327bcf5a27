"""The gateway: the one public gRPC address, and the web app."""
