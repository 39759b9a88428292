"""Reasoning over documents: collections, the cognitive graph, the module network and the Zooming Network."""
