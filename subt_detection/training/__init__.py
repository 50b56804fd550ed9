"""This package trains networks, and exports them as models.

A `recipe` names a `model_spec`, which is a list of `stages`. Each stage joins one of the `networks` to its batches
(`data`) and its loss (`losses`), and `sim_to_real` may add a term. The `loop` trains the stages in turn from a
`starting_point`, on the `splits` of the user's data, and keeps a `checkpoint`, which `export` writes as one ONNX file.
"""
