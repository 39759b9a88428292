"""Filling in templates, and turning a question about the result into a lesson."""

import re
from collections.abc import Iterator, Mapping, Sequence
from random import Random

from kbqa.state import Passage
from kbqa.text.nmn.encoding import Problem
from kbqa.text.nmn.hints import hints_for
from kbqa.text.nmn.language import DECLINE, Sketch
from kbqa.text.nmn.lessons import Lesson
from kbqa.text.nmn.text import Text

Marks = tuple[tuple[int, ...], ...]

_ALTERNATIVES = re.compile(r"\[([^][]*)\]")
_FIRST_NAMES = (
    "[Ada|Ben|Carla|David|Elena|Farid|Grace|Hugo|Ines|Jason|Karen|Luis|Matt|Nora|Omar|Priya|Quentin|Rob|Sara|Tom|Uma"
    "|Victor|Wendy|Yusuf|Zoe|Josh|Kris|Drew|Marcus|Andre|Jay|Neil|Phil|Ryan|Steve|Chad|DeShawn|T. J.]"
)
_COMMON_SURNAMES = "[Smith|Brown|Jones|Garcia|Miller|Davis|Wilson|Moore|Clark|Lewis|Young|Hall|Green|Adams|Baker|Chen]"
_NUMBER_WORDS = (
    "no",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
)
_ROOT = "[Al|Bar|Cor|Dal|El|Fen|Gar|Hal|Is|Jor|Kel|Lan|Mor|Nor|Os|Pel|Ras|Sto|Tal|Ul|Ver|Wes|Yar|Zan][||a|e|i|o|en|ar]"


def fill(random: Random, template: str, **fields: object) -> str:
    """Picks one of each `[a|b]`, and puts in the `{fields}`."""
    while _ALTERNATIVES.search(template):
        template = _ALTERNATIVES.sub(lambda found: random.choice(found[1].split("|")), template)
    return re.sub(" +", " ", template.format(**fields)).strip()


def places(random: Random, count: int) -> list[str]:
    return _distinct(random, _ROOT + "[ton|ia|burg|mouth|land|ville|os|dale|ford|ica|heim]", count)


def people(random: Random, count: int) -> list[str]:
    surnames = _distinct(
        random, f"[{_COMMON_SURNAMES}|{_ROOT}[son|ski|ez|man|ley|ard|ini|er]|{_ROOT}[s|ney|ke]]", count
    )
    return [f"{fill(random, _FIRST_NAMES)} {surname}" for surname in surnames]


def _distinct(random: Random, template: str, count: int) -> list[str]:
    names: dict[str, None] = {}
    while len(names) < count:
        names[fill(random, template)] = None
    return list(names)


def spelt(random: Random, number: int) -> str:
    """Mostly in words, if it is small."""
    return _NUMBER_WORDS[number] if number < len(_NUMBER_WORDS) and random.random() < 0.7 else str(number)


def capitalised(sentence: str) -> str:
    return re.sub(r"^\*?[a-z]", lambda found: found[0].upper(), sentence)


class Page:
    """A passage under way. In what is written, a star stands before each word that is to be marked."""

    def __init__(self) -> None:
        self.text = ""
        self.lessons: dict[str, Lesson] = {}
        self._passage: Text | None = None

    def write(self, words: str) -> list[int]:
        """Gives the places of the marked words."""
        first, *others = words.split("*")
        self.text += first
        marked = []
        for part in others:
            marked.append(len(self.text))
            self.text += part
        return marked

    def ask(
        self, question: str, answer: object, module: str, marks: Mapping[str, Sequence[Marks]] | None = None
    ) -> None:
        """The program is the first hint that uses `module`. `marks` has those of each module's calls, in order."""
        self._passage = self._passage or Text([Passage("", self.text)])
        lesson = Lesson(Problem(Text.of_question(question), self._passage), [(str(answer),)])
        if module == DECLINE:
            lesson.sketches = [Sketch(DECLINE)]
        for hint in hints_for(question):
            program = hint.program()
            if module in program and lesson.can_answer(hint) and ("filter" in program or "filter" not in (marks or {})):
                lesson.sketches = [_marked(hint, {name: iter(each) for name, each in (marks or {}).items()})]
                break
        if lesson.sketches:
            self.lessons[question] = lesson


def _marked(sketch: Sketch, marks: Mapping[str, Iterator[Marks]]) -> Sketch:
    inputs = tuple(_marked(each, marks) for each in sketch.inputs)
    if sketch.module == "filter" and "filter" not in marks:  # words such as "in all", which leave everything in
        return sketch._replace(inputs=inputs, marks=inputs[0].marks)
    kind = next((name for name in (sketch.module, sketch.module.split("-")[0] + "-") if name in marks), None)
    return sketch._replace(inputs=inputs, marks=next(marks[kind], None) if kind else None)
