"""Existing models as projects.

A PyTorch module and an ONNX file are both run on torch.fx proxies, and one builder turns the
recorded graph into nodes.
"""
