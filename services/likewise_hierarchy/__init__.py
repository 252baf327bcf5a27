"""The hierarchy service: builds, names, edits and publishes each lens's tree."""
