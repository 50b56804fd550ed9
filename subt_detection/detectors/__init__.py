"""This package turns arrays of points into boxes, through ONNX Runtime."""
