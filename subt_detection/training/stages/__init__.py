"""This package holds the stages of which a network is a list. Each joins a module to its batches and its loss."""
