"""This package turns data sets into augmented training batches."""
