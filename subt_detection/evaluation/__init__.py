"""Average precision and comparisons of models on labelled clouds."""
