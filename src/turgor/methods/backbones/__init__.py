"""Pretrained networks that stay frozen, written to ONNX without torch."""
