"""What a sentence may state between two of its names. These are guesses, which the reader checks when they are used."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from kbqa.graph.schema import Node
from kbqa.graph.terms import Term
from kbqa.graph.vocabulary import XSD
from kbqa.programs.language import Number, Period
from kbqa.programs.phrases import is_participle
from kbqa.programs.quantities import single_quantities
from kbqa.state import Link
from kbqa.words import STOP_WORDS, split_words, stem

_LONGEST_GAP = 8  # words between two names
_LIKELY_NAME = 0.2
_CAPITALISED = r"(?:[^\W\d_a-zß-ÿ]\.|[^\W\d_a-zß-ÿ](?:[\w-]|['’](?!s\b))*)"
_NAME = re.compile(
    rf"(?<![\w'’]){_CAPITALISED}(?: (?:(?:of|de|del|la|le|van|von|der|da|di) )*{_CAPITALISED})*(?:(?<=[JS]r)\.)?"
)
_PRONOUN = re.compile(r"\s*(?:It|He|She|They|Its|His|Her|(?:The|This) [a-z]+(?= (?:is|was|has|had)\b))\b")
_LIST_SEPARATOR = re.compile(r"\s*(?:,|,? and|,? &)\s*")
_PREPOSITIONS = frozenset(["by", "in", "on", "at", "to", "from", "with", "for", "of", "as", "into", "under"])
_NEGATIONS = frozenset(["not", "no", "never", "nor", "t", "if", "would", "might", "may", "could", "should", "formerly"])
_HAVING = frozenset(["has", "have", "had", "with"])
_PAST = {"wrote": "written", "led": "led", "ran": "run", "sang": "sung"}


class Mention(NamedTuple):
    start: int
    end: int
    text: str
    node: Node | None = None  # of the graph
    value: Term | None = None  # if it is a number or a date


class Clause(NamedTuple):
    subject: Mention
    label: str
    object: Mention
    active: bool  # whether the subject is who does it, as in "stars"; "directed by" and "director" are not
    extent: tuple[int, int]  # the characters that a reader should find, which may be a list


def mentions_in(sentence: str, links: Sequence[Link]) -> list[Mention]:
    """Longest first: "William Dieterle" is a new name even if the graph has a "William"."""
    opening = len(sentence) - len(sentence.lstrip(" \n-"))
    found = [
        Mention(link.start, link.end, text, link.node)
        for link in sorted(links, key=lambda link: (link.node.term.type == "literal", link.node.label not in sentence))
        if link.match in ("exact", "alias")
        and not ((text := sentence[link.start : link.end]).isdigit() and link.start > opening)
        if text == link.node.label or link.score >= _LIKELY_NAME
        if not text.islower() or link.start == opening or link.score > 0.8
    ]
    if any(each.node and each.node.label == each.text != each.text.lower() for each in found):
        # The graph keeps capitals, so its lower-case "amazon" is not the text's "Amazon".
        found = [each for each in found if each.node and (each.text.islower() or not each.node.label.islower())]
    found += [
        Mention(*name.span(), name[0])
        for name in _NAME.finditer(sentence)
        if name[0].lower() not in STOP_WORDS and (name.start() > opening or " " in name[0])
    ]
    if any(map(str.isdigit, sentence)):
        for start, end, quantity in single_quantities(sentence):
            if any(map(str.isdigit, sentence[start:end])) and (value := _literal(quantity)):
                found.append(Mention(start, end, sentence[start:end], value=value))
    kept: list[Mention] = []
    for mention in sorted(found, key=lambda each: each.start - each.end):
        if all(mention.end <= other.start or other.end <= mention.start for other in kept):
            kept.append(mention)
    return sorted(kept, key=lambda mention: mention.start)


def _literal(quantity: object) -> Term | None:
    if isinstance(quantity, Number):
        return Term(f"{quantity.value:f}", "literal", XSD + ("decimal" if quantity.value % 1 else "integer"))
    if isinstance(quantity, Period) and quantity.first == quantity.last:
        return Term(quantity.first.isoformat(), "literal", XSD + "date")
    if isinstance(quantity, Period) and quantity.first.year == quantity.last.year:
        return Term(str(quantity.first.year), "literal", XSD + "integer")
    return None


def clauses_in(sentence: str, mentions: Sequence[Mention], topic: Mention | None) -> Iterator[Clause]:
    """`topic` is what a pronoun at the start stands for."""
    pronoun = _PRONOUN.match(sentence)
    if pronoun and topic and not (mentions and mentions[0].start < pronoun.end()):
        mentions = [topic._replace(start=0, end=pronoun.end()), *mentions]
    if not mentions or mentions[0].value or "?" in sentence[-2:]:
        return
    subject, groups = mentions[0], _lists(sentence, mentions)
    before = split_words(sentence[: subject.start])
    owns = sentence[: subject.end].strip() in ("Its", "His", "Her")
    for earlier, group in pairwise(groups):
        gap = ["s"] * (owns and earlier is groups[0]) + split_words(sentence[earlier[-1].end : group[0].start])
        subjects = earlier[-1:] if gap[:1] in (["who"], ["which"]) else groups[0]
        if earlier is not groups[0] and subjects is groups[0] and gap[:1] != ["and"]:
            continue  # it may be said of either name
        if len(gap) > _LONGEST_GAP or not _NEGATIONS.isdisjoint(before + gap):
            continue
        after = split_words(sentence[group[-1].end :])[:1] if group[0].value else []
        if phrase := _phrase(before if earlier is groups[0] else [], gap, after):
            label, turned, active = phrase
            for one in subjects:
                for other in group:
                    if turned and not other.value:
                        yield Clause(other, label, one, active, (subjects[0].start, subjects[-1].end))
                    elif not one.value:
                        yield Clause(
                            one,
                            label.removesuffix(" by") if turned else label,
                            other,
                            active,
                            (group[0].start, group[-1].end),
                        )


def _lists(sentence: str, mentions: Sequence[Mention]) -> list[list[Mention]]:
    groups = [[mentions[0]]]
    for mention in mentions[1:]:
        last = groups[-1][-1]
        if _LIST_SEPARATOR.fullmatch(sentence, last.end, mention.start) and bool(last.value) == bool(mention.value):
            groups[-1].append(mention)
        else:
            groups.append([mention])
    return groups


def _phrase(before: list[str], gap: list[str], after: list[str]) -> tuple[str, bool, bool] | None:
    """A label, whether it runs from the second name to the first, and whether it is active."""
    content = [word for word in gap if word not in STOP_WORDS]
    if not content:
        nouns = [word for word in before[: before.index("of")] if word not in STOP_WORDS] if "of" in before else []
        counted = after if not _HAVING.isdisjoint(gap) and STOP_WORDS.isdisjoint(after) else []
        return (" ".join((nouns or counted)[-2:]), False, False) if nouns or counted else None
    if gap[0] == "s":
        return " ".join(content[-2:]), False, False
    place = next((at for at in reversed(range(len(gap))) if gap[at] in _PREPOSITIONS), 0)
    leading = [word for word in gap[:place] if word not in STOP_WORDS]
    if leading and gap[place] == "of" and not is_participle(leading[-1]):
        return " ".join(leading[-2:]), _HAVING.isdisjoint(gap), False
    if leading:
        verb = next((word for word in reversed(leading) if is_participle(word)), leading[0])
        return f"{verb} {gap[place]}", False, False
    if not _HAVING.isdisjoint(gap) and not is_participle(content[0]):
        return " ".join(content[-2:]), False, False
    if content[0] in _PAST or is_participle(content[0]):
        return f"{_PAST.get(content[0], content[0])} by", True, False
    verb = next((word for word in content if word.endswith("ing")), content[0])
    return (verb, False, True) if verb.endswith(("s", "ing")) else None


def relation_key(label: str) -> str:
    """What the wordings of one relation share: "directed by", "director" and "directs" all give "direct"."""
    *words, last = label.split()
    if last in ("by", "in", "on", "at") and words:
        return " ".join(map(stem, words)) + (" in" if last != "by" else "")
    return " ".join([*map(stem, words), re.sub(r"(?<=\w{4})[eo]r$", "", stem(last))])
