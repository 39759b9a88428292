"""Readers of public formats, the SQB split, and generated training data."""
