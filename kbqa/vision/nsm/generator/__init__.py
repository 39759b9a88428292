"""Questions like GQA's, with their plans and answers, from any scene graphs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from kbqa.datasets.generated.grammar import Unsuitable
from kbqa.vision.nsm.generator import checks, choices, open_questions
from kbqa.vision.nsm.generator.asked import Asked
from kbqa.vision.nsm.generator.facts import Facts, Habits
from kbqa.vision.nsm.generator.speaker import Speaker
from kbqa.vision.scene import SceneGraph

__all__ = ["Asked", "generate"]

# After the shares in GQA's training questions, with more of the rare kinds that have many wordings.
_MIX: dict[Callable[[Speaker], Asked], float] = {
    **{open_questions.subject: 9, open_questions.category_subject: 7, open_questions.target: 9},
    **{open_questions.category_target: 2.5, open_questions.category: 2.5, open_questions.place: 2.5},
    **{open_questions.described: 4.5, open_questions.attribute: 13, open_questions.side: 2.5},
    **{open_questions.weather: 0.5, open_questions.count: 3.5, open_questions.listing: 0.5, checks.anything: 1.5},
    **{choices.attribute: 4, choices.side: 2.5, choices.relation: 4, choices.name: 2, choices.target: 1},
    **{choices.setting: 0.8, checks.attribute: 4, checks.attributes: 3, checks.side: 1.5, checks.setting: 0.3},
    **{checks.relation: 7, checks.related: 5.5, checks.exists: 4, checks.two_exist: 5.5, checks.comparison: 2},
    checks.other: 4,
}
_SCENES_TRIED, _TRIES_A_SCENE = 25, 3


def generate(scenes: Sequence[SceneGraph], count: int, seed: int = 0) -> Iterator[tuple[int, Asked]]:
    """Each question with the number of its scene. There are fewer than `count` where the scenes allow few kinds."""
    speaker, facts = Speaker(seed), [Facts(scene) for scene in scenes]
    speaker.habits = Habits(scenes)
    for ask in speaker.choices(list(_MIX), list(_MIX.values()), k=count if scenes else 0):
        for attempt in range(_SCENES_TRIED * _TRIES_A_SCENE):
            if attempt % _TRIES_A_SCENE == 0:
                number = speaker.randrange(len(scenes))
            speaker.facts = facts[number]
            with suppress(Unsuitable):
                yield number, _in_passing(speaker, ask(speaker))
                break


def _in_passing(speaker: Speaker, asked: Asked) -> Asked:
    opening = speaker.say("opening") + " " if speaker.chance(0.04) else ""
    text = opening + asked.text + (speaker.say("closing") if speaker.chance(0.05) else "")
    return asked._replace(text=f"{text[0].upper()}{text[1:]}?")
