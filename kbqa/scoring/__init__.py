"""What every model shares: the text encoder, batching, device choice, the training loop, saving and loading."""

# Here, so that it can be read without importing torch.
DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
