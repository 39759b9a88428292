"""The machine's run, as steps that show the objects it looked at."""

from collections.abc import Sequence

import numpy as np

from kbqa.answer import Attention, Region, Step, Value
from kbqa.vision.nsm.concepts import Mention
from kbqa.vision.nsm.guessing import Guess
from kbqa.vision.nsm.plans import CHAINS, SLOTS, TOPIC
from kbqa.vision.ontology import label

_LEAST_SHOWN, _LEAST_FOUND, _MOST_SHOWN = 0.05, 0.15, 12
_ENDINGS = {
    "name": "the name of {0}",
    "attribute": "the attribute of {0} that “{topic}” asks for",
    "choose": "which holds, {both}",
    "all": "whether there is {all}",
    "any": "whether there is {both}",
    "same": "whether {all} have the same {topic}",
    "different": "whether {all} differ in {topic}",
    "count": "the number of {0}",
}


def explain(guess: Guess, values: list[Value]) -> tuple[list[Step], Sequence[Region]]:
    steps: list[Step] = []
    ends = []
    for chain in range(CHAINS):
        number = 0
        for hop in reversed(range(guess.depth(chain))):
            step = _step(guess, chain, hop, number)
            # The two options of a choice start alike.
            number = next(
                (n for n, earlier in enumerate(steps, 1) if earlier.question == step.question), len(steps) + 1
            )
            steps += [step] * (number > len(steps))
        ends += [number] * bool(number)
    topic, marks = guess.mention(0, *TOPIC), [f"#{number}" for number in ends]
    ending = _ENDINGS[guess.kind].format(
        *marks, both=" or ".join(marks), all=" and ".join(marks), topic=topic and guess.problem.phrase(topic)
    )
    last = _attention(guess, guess.beliefs[: len(ends), 0].max(0))
    found = [each.target for step in steps for each in step.attention[: len(step.values)]]
    evidence = [region for region in dict.fromkeys(found) if isinstance(region, Region)]
    return [*steps, Step(ending, None, values, attention=last)], evidence


def _step(guess: Guess, chain: int, hop: int, previous: int) -> Step:
    mentions = [guess.mention(chain, hop, slot) for slot in range(SLOTS)]
    name, *attributes, relation = (mention and _wording(guess, mention) for mention in mentions)
    flipped = guess.flipped[chain, hop]
    words = [f"{'not ' * int(flip)}{word}" for word, flip in zip(attributes, flipped[1:-1], strict=True) if word]
    text = f"find {name or 'anything'}" + (f" ({', '.join(words)})" if words else "")
    if previous:
        text += f" that #{previous} is {relation}" if flipped[-1] else f" {relation} #{previous}"
    attention = _attention(guess, guess.beliefs[chain, hop])
    least = max(_LEAST_FOUND, attention[0].weight / 2) if attention else 0
    labels = [each.target.label for each in attention if each.weight >= least and isinstance(each.target, Region)]
    return Step(text, None, list(map(Value.of_text, labels)), attention=attention)


def _wording(guess: Guess, mention: Mention) -> str:
    """A cue such as "who" is shown as the concept that it was taken for."""
    term = mention.term
    return label(term.concept) if term and term.concept != term.lemma else guess.problem.phrase(mention)


def _attention(guess: Guess, beliefs: np.ndarray) -> list[Attention]:
    objects, strongest = guess.problem.graph.objects, np.argsort(-beliefs, kind="stable")[:_MOST_SHOWN]
    return [Attention(objects[n].region, float(beliefs[n])) for n in strongest if beliefs[n] >= _LEAST_SHOWN]
