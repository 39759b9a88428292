"""What every model shares: the text encoder, batching, devices, training, saving."""
