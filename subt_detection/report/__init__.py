"""This package makes pages, pictures and text for people."""
