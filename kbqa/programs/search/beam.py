"""Beam search over the drafts of a batch of questions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from kbqa.programs.search.grammar import MAX_ACTIONS, Draft, Grammar
from kbqa.programs.search.menu import Menu
from kbqa.programs.search.operators import OPS
from kbqa.programs.search.ranker import Memory, Progress, Ranker
from kbqa.scoring.batching import length_batches

_MOST_CELLS = 200_000  # tokens x actions in one batch


class Beam(NamedTuple):
    width: int = 8
    margin: float = 5.0  # a draft this far below the best, in log-probability, is dropped
    keep: int = 5
    penalty: float = 2.0  # for each word that a program leaves unexplained although some action would explain it
    temperature: float = 1.0  # above 1, the search strays further from what the ranker expects


class Found(NamedTuple):
    draft: Draft
    score: float  # log-probability less the penalty, over all the ways that built this program
    weakest: float  # of its least likely action
    covered: np.ndarray  # by token
    owed: np.ndarray
    need: np.ndarray
    foreign: np.ndarray
    explained: np.ndarray  # the checker's logits


class _Growing(NamedTuple):
    draft: Draft
    score: float
    weakest: float


@torch.inference_mode()
def search(ranker: Ranker, menus: Sequence[Menu], beam: Beam) -> list[list[Found]]:
    """Each question's best programs, best first."""
    results: list[list[Found]] = [[] for _ in menus]
    sizes = [len(menu.tokens) * (OPS + len(menu.rows)) for menu in menus]
    for positions in length_batches(sizes, _MOST_CELLS * Beam().width // max(beam.width, Beam().width)):
        found = _search_batch(ranker, [menus[position] for position in positions], beam)
        for position, programs in zip(positions, found, strict=True):
            results[position] = _merged(programs)[: beam.keep]
    return results


def _search_batch(ranker: Ranker, menus: Sequence[Menu], beam: Beam) -> list[list[Found]]:
    batch = ranker.collate(menus)
    memory, explained = ranker.read(batch), ranker.checker(batch).cpu().numpy()
    progress = ranker.begin(memory, 1)
    need, foreign = memory.need.cpu().numpy(), memory.foreign.sigmoid().cpu().numpy()
    device, actions = memory.need.device, memory.keys.shape[1]
    grammars = [Grammar(menu) for menu in menus]
    found: list[list[Found]] = [[] for _ in menus]
    best = [-np.inf] * len(menus)
    growing = {question: [_Growing(Draft(), 0.0, 0.0)] for question in range(len(menus))}
    for _ in range(MAX_ACTIONS):
        shape = (len(growing), progress.state.shape[1], actions)
        allowed, fit = np.zeros(shape, bool), np.zeros(shape, np.float32)
        scores = np.full(shape[:2], -np.inf, np.float32)
        for row, (question, drafts) in enumerate(growing.items()):
            grammar, size = grammars[question], OPS + len(menus[question].rows)
            for column, (draft, score, _) in enumerate(drafts):
                allowed[row, column, :size] = grammar.allowed(draft)
                fit[row, column, OPS:size] = grammar.fit(draft)
                scores[row, column] = score
        attention, mask = ranker.attend(memory, progress), torch.from_numpy(allowed).to(device)
        steps = ranker.score(memory, progress, attention, torch.from_numpy(fit[..., OPS:]).to(device), mask)
        if beam.temperature != 1:
            steps = (steps / beam.temperature).log_softmax(-1)
        totals = (steps + torch.from_numpy(scores).to(device)[..., None]).masked_fill(~mask, -np.inf).flatten(1)
        top = totals.topk(min(beam.width, totals.shape[1]))
        covered, owed = progress.covered.cpu().numpy(), progress.owed.cpu().numpy()

        grown: dict[int, list[_Growing]] = {}
        choices = []
        ranked = zip(growing.items(), top.values.tolist(), top.indices.tolist(), strict=True)
        for row, ((question, drafts), row_scores, row_choices) in enumerate(ranked):
            kept, picks, length = [], [], len(menus[question].tokens)
            floor = max(best[question], row_scores[0]) - beam.margin
            for score, choice in zip(row_scores, row_choices, strict=True):
                if score <= floor:
                    break
                parent = drafts[choice // actions]
                draft = grammars[question].apply(parent.draft, choice % actions)
                weakest = min(parent.weakest, score - parent.score)
                if draft.program is None:
                    kept.append(_Growing(draft, score, weakest))
                    picks.append(choice)
                else:
                    words = covered[row, choice // actions, :length], owed[row, choice // actions, :length]
                    score -= beam.penalty * float(words[1].sum())
                    judged = need[question, :length], foreign[question, :length], explained[question, :, :length]
                    found[question].append(Found(draft, score, weakest, *words, *judged))
                    best[question] = max(best[question], score)
            # Finished questions stay as idle rows until dropping them is worth copying the memory.
            grown[question] = kept
            choices.append(picks)
        width = max(map(len, choices))
        if not width:
            break
        chosen = torch.tensor([picks + [0] * (width - len(picks)) for picks in choices], device=device)
        rows = torch.arange(len(choices), device=device)[:, None]
        live = [row for row, picks in enumerate(choices) if picks]
        if 2 * len(live) <= len(choices):
            memory, chosen, rows = Memory(*(tensor[live] for tensor in memory)), chosen[live], rows[live]
            grown = {question: drafts for question, drafts in grown.items() if drafts}
        parents = rows, chosen // actions
        progress = Progress(*(tensor[parents] for tensor in progress))
        progress, growing = ranker.advance(memory, progress, attention[parents], chosen % actions), grown
    return found


def _merged(programs: list[Found]) -> list[Found]:
    merged: dict[object, Found] = {}
    for found in sorted(programs, key=lambda found: -found.score):
        first = merged.setdefault(found.draft.program, found)
        if first is not found:
            merged[found.draft.program] = first._replace(score=float(np.logaddexp(first.score, found.score)))
    return sorted(merged.values(), key=lambda found: -found.score)
