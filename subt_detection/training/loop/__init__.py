"""This package holds the training loop, which is the same for every network and method."""
