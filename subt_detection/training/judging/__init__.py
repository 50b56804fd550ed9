"""Training the judge, after the network that proposes: gathering its examples, its lesson, and calibration."""
