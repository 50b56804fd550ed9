"""This package reads labelled clouds: their layouts on disk, their labels and the corrections to them."""
