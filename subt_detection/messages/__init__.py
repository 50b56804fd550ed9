"""This package builds the node's outputs from ROS's or rosbags' message classes, whichever it is given."""
