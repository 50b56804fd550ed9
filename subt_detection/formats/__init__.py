"""This package reads and writes messages, bags and cloud files, without ROS."""
