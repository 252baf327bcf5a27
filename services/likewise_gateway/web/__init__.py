"""The web app: a plain client of the gateway's gRPC address."""
