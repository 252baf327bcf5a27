"""What several services must read alike: answers, stored images and pretrained models."""
