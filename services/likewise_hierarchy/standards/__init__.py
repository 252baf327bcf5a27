"""Standard taxonomies: the loaded lists, what is proposed from them, and what people chose."""
