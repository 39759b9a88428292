"""Invented graphs, and questions about them with their programs: the training data of the shipped ranker.

`domains/*.txt` say what there is to talk about and `wording/*.txt` how people put it.
"""

from kbqa.datasets.generated.world import GeneratedQuestion, World, generate_world

__all__ = ["GeneratedQuestion", "World", "generate_world"]
