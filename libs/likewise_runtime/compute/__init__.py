"""Heavy arithmetic away from the servers: in child processes, or on Ray."""
