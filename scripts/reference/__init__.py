"""Reference pages. Each module's `page()` yields blocks of Markdown."""
