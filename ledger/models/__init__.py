"""Embedders and rerankers: local ONNX models, other libraries' objects, and endpoints."""
