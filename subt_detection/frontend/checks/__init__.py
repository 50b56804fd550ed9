"""These checks tell when a sensor cannot see: covered, in dust, silent, or at odds with its poses."""
