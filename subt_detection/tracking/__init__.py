"""Tracking turns detections into finds, and keeps them with the rest of a run."""
