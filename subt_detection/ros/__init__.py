"""This package holds the node and the bag player, and is the only code that imports ROS."""
