"""This package casts the rays of LiDARs and depth cameras into random worlds or real clouds, and labels them."""
