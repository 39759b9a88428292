"""Reasoning over images: perception, the concept learner, MAC and the Neural State Machine."""
