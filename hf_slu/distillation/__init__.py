"""Distillation of a trained model into a BiLSTM that fits a size limit. `distill.py` is the flow."""
