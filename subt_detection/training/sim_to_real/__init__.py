"""This package implements DeBortoli et al.'s methods of making an encoder treat simulated and real clouds alike."""
