"""Backing up, restoring and examining a deployment, straight from its stores."""
