"""Pretraining of the language model that initializes a BiLSTM. `pretrain.py` is the flow."""
