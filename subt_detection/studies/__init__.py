"""This package repeats the two papers' experiments."""
