"""How questions and relations are written for the encoder."""

from collections.abc import Mapping
from typing import NamedTuple

from kbqa.graph.schema import Relation
from kbqa.relations.trainable import mask_mention

MAX_COMMENT_WORDS = 16
MAX_ALIASES = 3
MAX_MENTION_WORDS = 4
_VALUE_WORDS = {"number": "number", "date": "date", "boolean": "yes or no"}


class Wording(NamedTuple):
    """The parts to write. Training leaves some out, as many graphs do."""

    context: bool = True
    domain: bool = True
    range: bool = True
    notes: bool = True  # aliases and comment


def port_text(relation: Relation, inverse: bool, class_labels: Mapping[str, str], wording: Wording) -> str:
    """What is given, the relation, and what is asked: `people person: place of birth > location`."""
    subject = relation.context.split() if wording.context else []
    if wording.domain and relation.domain:
        subject += class_labels.get(relation.domain[0], "").split()
    given, asked = " ".join(dict.fromkeys(word.lower() for word in subject)), ""
    if wording.range:
        asked = _VALUE_WORDS.get(relation.kind) or (class_labels.get(relation.range[0], "") if relation.range else "")
    name = ", ".join([relation.label, *relation.aliases[: MAX_ALIASES * wording.notes]])
    if inverse:
        given, name, asked = asked, f"inverse {name}", given
    comment = " ".join(relation.comment.split()[: MAX_COMMENT_WORDS * wording.notes])
    return (given and f"{given}: ") + name + (asked and f" > {asked}") + (comment and f". {comment}")


def question_text(text: str, mention: tuple[int, int] | None, shows_mention: bool) -> str:
    """A mention's own words help on the graph that was trained on ("name a [live album]"), so they can be kept."""
    if mention is None or not shows_mention:
        return mask_mention(text, mention)
    start, end = mention
    return f"{text[:start]} [ {' '.join(text[start:end].split()[:MAX_MENTION_WORDS])} ] {text[end:]}"
