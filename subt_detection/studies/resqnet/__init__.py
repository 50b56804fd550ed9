"""The ResQNet paper's experiments: what each augmentation adds to the LeNet, and which mix of them is best."""
