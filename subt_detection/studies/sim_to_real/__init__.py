"""This package reproduces Tables III, IV and V of DeBortoli et al., on any pair of data sets."""
