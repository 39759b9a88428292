import itertools
from random import Random

import pytest
import torch

from kbqa.vision.nscl.concepts import Concepts
from kbqa.vision.nscl.executor import Task, execute
from kbqa.vision.nscl.learner import task_of
from kbqa.vision.nscl.parsing import Candidate
from kbqa.vision.nscl.worlds import Worlds, stacked
from kbqa.vision.rendered.generator import generate, random_scenes
from kbqa.vision.rendered.language import GRAMMAR, UNCLEAR
from kbqa.vision.rendered.lexicon import VALUES, Lexicon
from kbqa.vision.scene import SceneGraph

NAMES = [value for values in VALUES.values() for value in values]


@pytest.fixture(scope="module")
def generated():
    """The generator works its answers out on bit masks, and shares no code with the executor."""
    random, concepts = Random(0), Concepts(NAMES)
    scenes = list(random_scenes(60, random))
    questions = [(row, q) for row, scene in enumerate(scenes) for q in generate(scene, 15, random, unanswerable=0.1)]
    questions = [(row, each) for row, each in questions if each.program != (UNCLEAR,)]
    tasks = [task_of(Candidate(q.program, q.mentions), Lexicon().read(q.text), NAMES, row) for row, q in questions]
    worlds = stacked([concepts.stated(SceneGraph.of(scene))[0] for scene in scenes])
    return tasks, worlds, [each.answer for _, each in questions]


def test_certain_scenes_give_the_generators_answers(generated):
    tasks, worlds, answers = generated
    outcome = execute(tasks, worlds)
    found = [outcome.answer_at(column, NAMES) for column in outcome.answers().argmax(1).tolist()]
    assert [each if premise > -1 else None for each, premise in zip(found, outcome.premises, strict=True)] == answers
    assert None in answers
    assert {name for task in tasks for name in task.program} == GRAMMAR.operators.keys() - {UNCLEAR}


def test_a_batch_gives_what_each_program_gives_alone_and_passes_gradients(generated):
    tasks, worlds, _ = generated
    torch.manual_seed(0)
    soft = Worlds(worlds.presence * 0.9, *((0.5 * t + 0.1 * torch.rand_like(t)).requires_grad_() for t in worlds[1:]))
    together = execute(tasks[:120], soft).answers()
    assert torch.allclose(together, torch.cat([execute([task], soft).answers() for task in tasks[:120]]), atol=1e-6)
    together.square().sum().backward()
    assert all(table.grad.isfinite().all() and table.grad.any() for table in soft[1:])


def test_counts_and_premises_match_an_enumeration_of_all_worlds():
    presence, red = torch.tensor([[1.0, 0.5, 0.9]]), torch.tensor([[[0.8], [0.6], [0.1]]])
    worlds = Worlds(presence, red, red[:, :, None].expand(1, 3, 4, 1), torch.zeros(1, 4, 3, 3))
    expected = torch.zeros(4)
    for members in itertools.product((False, True), repeat=3):
        chances = presence[0] * red[0, :, 0]
        expected[sum(members)] += torch.where(torch.tensor(members), chances, 1 - chances).prod()
    count = Task(("count", "filter", "scene"), [(), (0,), ()], 0)
    query = Task(("query", "size", "unique", "filter", "scene"), [(), (), (), (0,), ()], 0)
    outcome = execute([count, query], worlds)
    assert torch.allclose(outcome.numbers[0], expected)
    assert outcome.premises.exp().tolist() == pytest.approx([1, float(expected[1])], abs=1e-3)
    assert outcome.likelihoods(["99", "blue"], [["red"]] * 2).tolist() == [0, 0]


def test_held_out_wordings_are_never_generated_for_training():
    random = Random(0)
    usual, held_out = (
        [each.text.lower() for scene in random_scenes(count, random) for each in generate(scene, 10, random, held)]
        for count, held in ((200, False), (40, True))
    )
    for wording in ("tell me how many", "share the same", "on the left of", "are there less"):
        assert any(wording in text for text in held_out)
        assert not any(wording in text for text in usual)
