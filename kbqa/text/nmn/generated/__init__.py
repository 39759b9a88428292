"""Made-up passages and questions, for which the output of each module is known."""

from itertools import cycle, islice
from random import Random

from kbqa.text.nmn.generated.chronicles import chronicle
from kbqa.text.nmn.generated.listings import listing
from kbqa.text.nmn.generated.logs import log
from kbqa.text.nmn.generated.surveys import survey
from kbqa.text.nmn.lessons import Lesson


def generated_lessons(passages: int, seed: int = 0) -> list[Lesson]:
    """About ten for each passage."""
    random = Random(seed)
    return [
        lesson
        for write in islice(cycle([log, survey, log, chronicle, log, listing, log, survey]), passages)
        for lesson in write(random)
    ]
