"""Bags and files run through the pipeline without ROS: `detect`, `inspect` and `extract`."""
