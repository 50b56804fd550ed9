"""This package measures and compares models on labelled clouds."""
