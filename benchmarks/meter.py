"""How much of a job is model passes, optimiser steps and queries, which it cannot do without."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import torch
from torch.optim import optimizer

from kbqa.catalog.names import NameIndex
from kbqa.graph.embedded import EmbeddedGraph
from kbqa.programs.search.ranker import Ranker
from kbqa.scoring.bert import Bert
from kbqa.vision.photographs.detr import Detr
from kbqa.vision.photographs.dino import Dino
from kbqa.vision.rendered.resnet import ResNet


class Meter:
    def __init__(self) -> None:
        self.seconds, self._depth, self._started = 0.0, 0, 0.0

    def enter(self, *_: object) -> None:
        if not self._depth:
            self._started = time.perf_counter()
        self._depth += 1

    def leave(self, *_: object) -> None:
        self._depth -= 1
        if not self._depth:
            if torch.cuda.is_initialized():
                torch.cuda.synchronize()
            self.seconds += time.perf_counter() - self._started

    def around(self, call: Callable) -> Callable:
        def timed(*arguments: object, **keywords: object) -> object:
            self.enter()
            try:
                return call(*arguments, **keywords)
            finally:
                self.leave()

        return timed


@contextmanager
def metered() -> Iterator[Meter]:
    meter = Meter()
    methods = [(torch.nn.Module, "__call__"), (torch.Tensor, "backward"), (Bert, "states")]
    methods += [(Ranker, name) for name in ("read", "attend", "score", "advance")]
    methods += [(EmbeddedGraph, "query"), (NameIndex, "_select")]
    methods += [(backbone, "__call__") for backbone in (ResNet, Detr, Dino)]
    with ExitStack() as patches:
        for owner, name in methods:
            patches.enter_context(patch.object(owner, name, meter.around(getattr(owner, name))))
        patches.enter_context(patch.object(Bert, "through", staticmethod(meter.around(Bert.through))))
        patches.enter_context(optimizer.register_optimizer_step_pre_hook(meter.enter))
        patches.enter_context(optimizer.register_optimizer_step_post_hook(meter.leave))
        yield meter
