"""What every service stands on: settings, records, events, operations, blobs and gRPC."""
