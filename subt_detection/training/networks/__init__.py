"""This package defines the torch modules."""
