"""What services tell each other: the topics, and delivery from the outbox or Redis streams."""
