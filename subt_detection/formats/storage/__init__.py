"""This package reads the files of bags, each as a stream, and as far as it goes if it was cut short."""
