"""The steps that all training flows share, and the supervised flow in `train.py`.

Importing this package, `arguments` or `defaults` does not import torch.
"""
