"""Messages and stubs generated from protos/likewise/v1 by `make stubs`."""
