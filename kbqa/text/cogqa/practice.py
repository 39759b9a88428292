"""Generated single-hop examples, and unanswerable ones, so that multi-hop training does not unlearn either."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

from kbqa.evaluation.hotpotqa import accepted_answers
from kbqa.state import Example, Passage, Question
from kbqa.text.passages import Paragraph, sentences_of
from kbqa.words import stem

_NAME = r"[A-Z][\w-]++(?: (?:of |de |van |[A-Z]\. )?[A-Z][\w-]++)*+(?!['’])"
_MONTH = "(?:January|February|March|April|May|June|July|August|September|October|November|December)"
_DATE = rf"(?:(?:\d\d? )?{_MONTH} (?:\d\d?, )?)?[12]\d{{3}}"
_VERB = r"(?P<verb>born|written|built|held|[a-z]{3,}ed)"
_PASSIVE = rf"(?:\b(?:was|is|were)(?: first| originally)? |\(|, ){_VERB}"
_STATEMENTS = [
    (
        re.compile(rf"\b{_VERB} by (?P<answer>{_NAME})(?=[.]| in | on | for )"),
        ["Who was {name} {verb} by?", "By whom was {name} {verb}?"],
    ),
    (
        re.compile(rf"{_PASSIVE} (?:in |on )?(?P<answer>{_DATE})\b"),
        ["When was {name} {verb}?", "{name} was {verb} when?"],
    ),
    (
        re.compile(rf"{_PASSIVE} (?:in|at) (?!{_MONTH})(?P<answer>{_NAME}(?:, {_NAME})*)"),
        ["Where was {name} {verb}?", "In what place was {name} {verb}?"],
    ),
    (
        re.compile(
            r"\b(?P<verb>population|capacity|length|area|budget|elevation) (?:of|was|is) (?P<answer>\d[\d,.]*\d)"
        ),
        ["What is the {verb} of {name}?", "What is {name}'s {verb}?"],
    ),
    (
        re.compile(
            r"\b(?:has|had|contains|with) (?P<answer>\d{1,3}(?:,\d{3})*|two|three|four|five|six|seven|eight) "
            r"(?P<verb>[a-z]{3,}s)\b"
        ),
        ["How many {verb} does {name} have?"],
    ),
    (
        re.compile(rf"\b(?:[Ii]ts|[Hh]is|[Hh]er) (?P<verb>[a-z]{{3,}}) (?:is|was) (?P<answer>{_NAME})"),
        ["What is the {verb} of {name}?", "What is the name of {name}'s {verb}?"],
    ),
]
_OTHERS = 4  # passages beside the one asked about
_ABOUT_THE_TITLE = re.compile(r"\s*(It|He|She|Its|His|Her|They|The [a-z]+) ")


def practice(examples: Sequence[Example], count: int, random: Random) -> list[Example]:
    """About `count` of each: single-hop questions, those asked of the wrong text, and examples without their answer."""
    facts = [fact for example in examples for fact in _facts(example.question.passages, random)]
    random.shuffle(facts)
    by_verb: dict[str, list[tuple[str, str, Example]]] = {}
    for fact in facts:
        by_verb.setdefault(fact[1], []).append(fact)
    varied = [fact for some in by_verb.values() for fact in some[: max(count // 25, 1)]]
    random.shuffle(varied)
    made = [example for _, _, example in varied[:count]]
    for (_, _, about), (wording, verb, _) in zip(varied[-count:], random.sample(varied, len(varied)), strict=False):
        asked, *others = about.question.passages
        if random.random() < 0.3:
            made.append(Example(replace(about.question, passages=tuple(others)), ()))
        elif stem(verb) not in asked.text.lower():
            question = wording.format(name=Paragraph(asked.title, ()).name, verb=verb)
            made.append(Example(replace(about.question, text=question), ()))
    made += without_answers(random.sample(list(examples), min(count // 2, len(examples))))
    return [example for example in made if example.question.passages]


def without_answers(examples: Sequence[Example]) -> Iterator[Example]:
    for example in examples:
        answers = [answer.lower() for answer in accepted_answers(example)]
        kept = tuple(each for each in example.question.passages if not any(a in each.text.lower() for a in answers))
        if len(kept) < len(example.question.passages) and not {"yes", "no"} & set(answers):
            yield Example(replace(example.question, passages=kept), ())


def look_alikes(examples: Sequence[Example], random: Random) -> Iterator[Example]:
    """Questions that ask of one passage's subject what only another passage says, of its own."""
    for example in examples:
        for wording, verb, about in list(_facts(example.question.passages, random))[:1]:
            source, *others = about.question.passages
            for other in [each for each in others if stem(verb) not in each.text.lower()][:1]:
                question = wording.format(name=Paragraph(other.title, ()).name, verb=verb)
                yield Example(Question(question, passages=(source, other)), ())


def _facts(passages: Sequence[Passage], random: Random) -> Iterator[tuple[str, str, Example]]:
    for passage in passages:
        name = Paragraph(passage.title, ()).name
        for number, sentence in enumerate(sentences_of(passage)):
            if not name or not (sentence.lstrip().startswith(name) or _ABOUT_THE_TITLE.match(sentence)):
                continue
            for pattern, wordings in _STATEMENTS:
                if found := pattern.search(sentence):
                    wording, others = random.choice(wordings), [each for each in passages if each != passage]
                    context = (passage, *random.sample(others, min(len(others), random.randint(0, _OTHERS))))
                    question = Question(wording.format(name=name, verb=found["verb"]), passages=context)
                    notes = {"supporting_facts": [(passage.title, number)]}
                    yield wording, found["verb"], Example(question, ((found["answer"],),), notes=notes)
