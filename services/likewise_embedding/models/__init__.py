"""The pretrained models that encoders name: what their files say, and how each is run."""
