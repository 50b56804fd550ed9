"""Labelled clouds: their layouts on disk, their labels and the corrections to them."""
