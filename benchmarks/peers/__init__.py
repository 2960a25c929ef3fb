"""The systems that hf-slu is compared with. Each module has `train` and `load_predictor`."""
