"""The model that a run starts from: one module per architecture, and the sources of its initial weights."""
