"""Answering from a graph and documents together."""

from kbqa.pipelines.hybrid.answering import HybridAnswering

__all__ = ["HybridAnswering"]
