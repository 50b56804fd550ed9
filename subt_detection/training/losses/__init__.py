"""This package holds the loss of each network, and the targets that the losses share."""
