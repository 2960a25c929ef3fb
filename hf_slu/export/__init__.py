"""Writes a model as int8 ONNX that runs without torch."""
