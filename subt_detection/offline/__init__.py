"""This package searches bags and files, without ROS."""
