"""Questions about rendered scenes, as many as training needs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from kbqa.programs.parsing.grammar import Program
from kbqa.state import Example, Question
from kbqa.vision.rendered.language import UNCLEAR
from kbqa.vision.rendered.sampling import ProgramSampler, random_scene
from kbqa.vision.rendered.wording import Speaker
from kbqa.vision.scene import SceneGraph

_MOST_FAILURES = 200  # in a row, in a scene too bare to ask about


class Generated(NamedTuple):
    text: str
    answer: str | None  # None if it has none
    program: Program
    mentions: tuple[int, ...]  # for each mention in the text, the position of the operator that takes it


def generate(
    scene: Mapping[str, Any], count: int, random: Random, held_out: bool = False, unanswerable: float = 0.0
) -> Iterator[Generated]:
    """`unanswerable` is the share that have a false premise, make no sense or are beyond the operators."""
    sampler, speaker = ProgramSampler(SceneGraph.of(scene), random), Speaker(random, held_out)
    failures = 0
    while count and failures < _MOST_FAILURES:
        flaw = random.randrange(3) if random.random() < unanswerable else None
        drawn = sampler.draw(false_premise=flaw == 0)
        said = drawn and speaker.say(drawn[0])
        if not drawn or not said:
            failures += 1
            continue
        nodes, (text, mentioned) = list(drawn[0].walk()), said
        if flaw:
            yield Generated(speaker.say_unclear(nodes) if flaw == 1 else _garbled(text, random), None, (UNCLEAR,), ())
        else:
            yield Generated(text, drawn[1], tuple(node.operator for node in nodes), tuple(map(nodes.index, mentioned)))
        count, failures = count - 1, 0


def generated_examples(
    scene: Mapping[str, Any],
    count: int,
    random: Random,
    image: Path | bytes | None = None,
    held_out: bool = False,
    unanswerable: float = 0.0,
) -> Iterator[Example]:
    """Asked of `image` if there is one, or else of the scene. One with no answer has no rows in `answers`."""
    for each in generate(scene, count, random, held_out, unanswerable):
        question = Question(each.text, image=image) if image else Question(each.text, scene=scene)
        yield Example(question, ((each.answer,),) if each.answer else ())


def random_scenes(count: int, random: Random) -> Iterator[dict[str, Any]]:
    """With 3 to 10 objects, as CLEVR's have, and now and then with fewer."""
    return (random_scene(random, size) for size in random.choices(range(1, 11), [1, 1] + [8] * 8, k=count))


def _garbled(text: str, random: Random) -> str:
    words = text.rstrip("?").split()
    if random.random() < 0.3:
        # Cut short where no question can end.
        ends = [number for number, word in enumerate(words, 1) if word.lower() in ("the", "as", "than", "or", "a")]
        if ends:
            return " ".join(words[: random.choice(ends)])
    return " ".join(random.choices(words, k=random.randint(1, 2 + len(words))))
