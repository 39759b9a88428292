"""Reasons to distrust a guess, which the answer's own probability does not show."""

from collections.abc import Iterator
from itertools import islice, product

import numpy as np

from kbqa.vision.layout import PLACES
from kbqa.vision.nsm.concepts import Kinship, Mention, Vocabulary, term
from kbqa.vision.nsm.guessing import Guess
from kbqa.vision.nsm.plans import CHAINS, SLOTS, TOPIC
from kbqa.vision.ontology import is_plural
from kbqa.vision.photographs.heads import Repertoire
from kbqa.words import STOP_WORDS

_DEFINITE = frozenset({"the", "this", "that", "these", "those", "other", "s", "he", "him", "she", "her"})
_NEEDED, _FITS = 0.7, 0.3


def refusal(guess: Guess, vocabulary: Vocabulary) -> str | None:
    """Why there is no guess worth giving."""
    for place, mention in _used(guess):
        word = guess.problem.phrase(mention)
        if mention.term is None and not (place[1:] == TOPIC and vocabulary.is_familiar(word)):
            return _unknown(word)
    if guess.kind == "other" or not (any(_used(guess)) or guess.kind in ("name", "count")):
        scope = "The model answers only about the names, attributes, places, relations and numbers of objects."
        return " ".join([*islice(_unfamiliar(guess, vocabulary), 1), scope])
    return None


def doubt(guess: Guess, vocabulary: Vocabulary, visible: Repertoire | None) -> str | None:
    """`visible` is what perception can report, for a photograph."""
    checks = (
        _unfamiliar(guess, vocabulary),
        _unread(guess),
        _unseen(guess, visible),
        _missing(guess),
        _unstated(guess, vocabulary),
    )
    return next((reason for check in checks for reason in check), None)


def _unknown(word: str) -> str:
    return f"The model does not know “{word}”."


def _used(guess: Guess) -> Iterator[tuple[tuple[int, int, int], Mention]]:
    for chain in range(CHAINS):
        places = {*product(range(guess.depth(chain)), range(SLOTS)), TOPIC}
        for hop, slot in sorted(places):
            if mention := guess.mention(chain, hop, slot):
                yield (chain, hop, slot), mention


def _unfamiliar(guess: Guess, vocabulary: Vocabulary) -> Iterator[str]:
    words = (guess.problem.words[each.start] for each in guess.problem.mentions if each.term is None)
    return (_unknown(word) for word in words if not vocabulary.is_familiar(word))


def _unread(guess: Guess) -> Iterator[str]:
    words, mentions = guess.problem.words, guess.problem.mentions
    used = [each for _, each in _used(guess)]
    concepts = {each.term.concept for each in used if each.term}
    alike = [each for each in mentions if each in used or (each.term and each.term.concept in concepts)]
    read = {word for each in alike for word in words[each.start : each.end]}
    for start, end, concept in mentions:
        for place in range(start, end) if concept else ():
            if guess.needed[place] > _NEEDED and words[place] not in read and words[place] not in STOP_WORDS:
                yield f"The model could not fit “{words[place]}” into its reading of the question."
    negations = sum(word in ("not", "t", "no", "without", "never", "except", "neither") for word in words)
    if negations and not any(guess.flipped[place] and 0 < place[2] < SLOTS - 1 for place, _ in _used(guess)):
        yield "The model can negate only an attribute, as in “a cup that is not red”."


def _unseen(guess: Guess, visible: Repertoire | None) -> Iterator[str]:
    """Not finding what perception cannot report is no evidence that it is absent."""
    if visible is None:
        return
    reported = {"name": visible.names, "attribute": [*visible.attributes, *PLACES, "male", "female", "young"]}
    for place, (_, _, asked) in _used(guess):
        if asked and asked.group in reported:
            least = Kinship.SIBLING if place[1:] == TOPIC and guess.kind == "attribute" else Kinship.NARROWER
            if all(asked.kinship(term(asked.group, phrase)) < least for phrase in reported[asked.group]):
                yield f"The model was not trained to see “{asked.phrase}” in photographs."
    counted = guess.kind == "count" and (mention := guess.mention(0, 0, 0)) and mention.term
    detected = (name for names in visible.labels.values() for name in names)
    if counted and all(counted.kinship(term("name", name)) < Kinship.NARROWER for name in detected):
        yield f"The model sees where “{counted.phrase}” are in a photograph, but cannot count them."


def _missing(guess: Guess) -> Iterator[str]:
    """ "Is the dog brown?" takes a dog for granted."""
    problem = guess.problem
    for (chain, hop, slot), mention in _used(guess):
        if slot == 0 and guess.chosen[(chain, *TOPIC)] != guess.chosen[chain, hop, slot]:
            modifiers = [each for n in range(1, SLOTS - 1) if (each := guess.mention(chain, hop, n))]
            start = min([mention.start, *(each.start for each in modifiers if 0 < mention.start - each.start <= 3)])
            article = problem.words[max(start - 1, 0) : start + 1]
            closest = problem.kinship[guess.chosen[chain, hop, slot]].max(initial=0)
            if _DEFINITE.isdisjoint(article):
                continue
            if closest < Kinship.BROADER:
                yield f"The model finds no “{problem.phrase(mention)}” in the picture."
            elif not problem.graph.perceived and not _is_as_described(guess, chain, hop):
                yield f"The scene has no “{problem.phrase(mention)}” that fits the description."
    open_ended = guess.kind in ("name", "attribute", "choose", "same", "different")
    best = guess.beliefs[:, 0].max(1, initial=0)
    fit = {"choose": best.max(), "same": best.min(), "different": best.min()}.get(guess.kind, best[0])
    if open_ended and not problem.graph.perceived and fit < _FITS and (guess.chosen[0, 0, [0, -1]] >= 0).any():
        yield "Nothing in the scene fits the question."


def _is_as_described(guess: Guess, chain: int, hop: int) -> bool:
    """The first hop holds what is being checked, so only its owner, as in "the man's hair", is taken for granted."""
    if hop > 0:
        return guess.beliefs[chain, hop].max(initial=0) >= _FITS
    link, graph = guess.mention(chain, 0, SLOTS - 1), guess.problem.graph
    if not link or not link.term or link.term.concept.key != "of":
        return True
    subjects, owners, terms = graph.edges[:, :3].astype(int).T
    owned = (guess.problem.kinship[guess.chosen[chain, 0, -1], terms] >= Kinship.NARROWER) & (
        guess.beliefs[chain, 1, owners] >= _FITS
    )
    return _has_kin(guess, guess.chosen[chain, 0, 0], subjects[owned], Kinship.NARROWER)


def _unstated(guess: Guess, vocabulary: Vocabulary) -> Iterator[str]:
    problem = guess.problem
    objects = problem.graph.objects
    silent = "The model cannot tell that from the photograph." if problem.graph.perceived else "The scene does not say."
    topic = guess.mention(0, *TOPIC)
    asked = topic.term if topic and guess.kind == "attribute" else None
    if guess.grounded < 0.5 and not guess.listing():
        yield silent
    if asked and asked.group == "attribute" and asked.kinship(vocabulary.typed(guess.answer)) < Kinship.SIBLING:
        yield silent
    if guess.kind == "choose" and not problem.graph.perceived and guess.mention(0, 0, 0) is None:
        options = guess.chosen[(slice(None), *TOPIC)]
        if problem.kinship[options].max(initial=0) < Kinship.NARROWER:
            yield silent
    if guess.kind == "count":
        for each in (objects[number] for number in np.flatnonzero(guess.beliefs[0, 0] > _FITS).tolist()):
            if is_plural(each.name):
                yield f"The scene has “{each.name}” as one object, without their number."
    if guess.kind in ("all", "any") and guess.answer == "no":
        for place, mention in _used(guess) if not problem.graph.perceived else ():
            if place[2] == 0 and problem.kinship[guess.chosen[place]].max(initial=0) == Kinship.BROADER:
                yield f"The scene names something that may or may not be “{problem.phrase(mention)}”."
        yield from (silent for chain in range(CHAINS) if _lacks_type(guess, chain))
    if guess.kind in ("same", "different") and topic:
        for beliefs in guess.beliefs[:, 0] if objects else ():
            if not _has_kin(guess, int(guess.chosen[(0, *TOPIC)]), np.array([beliefs.argmax()]), Kinship.NARROWER):
                yield f"The {problem.phrase(topic)} of “{objects[beliefs.argmax()].name}” is not known."


def _lacks_type(guess: Guess, chain: int) -> bool:
    """Whether an attribute is asked of things that have none of its type: a dog of no stated colour may be brown."""
    name, graph = guess.chosen[chain, 0, 0], guess.problem.graph
    nodes, terms = graph.facts[:, :2].astype(int).T
    named = nodes[guess.problem.kinship[name, terms] >= Kinship.NARROWER] if name >= 0 else nodes
    attributes = [number for number in guess.chosen[chain, 0, 1:-1] if number >= 0]
    return len(named) > 0 and any(not _has_kin(guess, number, named, Kinship.SIBLING) for number in attributes)


def _has_kin(guess: Guess, mention: int, among: np.ndarray, least: Kinship) -> bool:
    nodes, terms = guess.problem.graph.facts[:, :2].astype(int).T
    asked = guess.problem.mentions[mention].term
    if asked and asked.phrase in PLACES:  # every object has a place
        return True
    return bool((guess.problem.kinship[mention, terms[np.isin(nodes, among)]] >= least).any())
