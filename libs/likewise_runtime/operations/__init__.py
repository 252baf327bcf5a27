"""Long work: its rows, the worker that runs it, and waiting for it."""
