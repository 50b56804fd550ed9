"""This package repeats the ResQNet paper's experiments: what each augmentation adds, and which mix is best."""
