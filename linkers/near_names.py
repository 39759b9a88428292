"""Guesses that some words of a question are part of a name, or a misspelling of one."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice

from rapidfuzz.distance import OSA

from kbqa.catalog.name_keys import MAX_TITLE_WORDS, allowed_edits, index_words
from kbqa.linkers.mentions import Span, Wording
from kbqa.linkers.whole_names import Guess
from kbqa.words import STOP_WORDS, UNSPACED, stem

MAX_ANCHORS = 8
_MAX_CORRECTIONS = 4
_NAMES_BY_ONE_WORD = 8
_NAMES_BY_TWO_WORDS = 16
_ORDINARY_ODDS = -0.5  # a word below this starts no search, unless capitals or quotes set it apart
_AMBIGUITY = 0.3  # how fast a part of a name loses worth with the number of names that share it
_CONTRADICTED = 0.1
_NUMBER_APART = 0.4  # neither "order" nor "12" says much of "Order 12"
_ORDINARY_ADDITION = 0.4
_JOINING_WORDS = frozenset({"of", "for", "in", "at", "on", "the", "a", "and", "s"})
_TITLES = frozenset({"dr", "doctor", "mr", "mrs", "ms", "miss", "prof", "professor", "sir", "dame", "madame", "mme"})


class NearNames:
    """Finds names around the *anchors* of a question: the unusual words that no whole name accounts for."""

    def __init__(self, wording: Wording, odds: Sequence[float], matched: Sequence[Span]) -> None:
        self._wording, self._odds = wording, odds
        self._alone = {first for first, last in matched if last == first + 1}
        covered = {place for first, last in matched if last > first + 1 for place in range(first, last)}
        anchors = [(place, word) for place, word in index_words(wording.words) if place not in covered]
        unusual = [(place, word) for place, word in anchors if self._is_unusual(place) and word not in _TITLES]
        self.anchors = sorted(unusual, key=lambda anchor: -odds[anchor[0]])[:MAX_ANCHORS]

    def unknown_words(self, holders: Mapping[str, Sequence[str]]) -> list[str]:
        return [
            word
            for place, word in self.anchors
            if word not in holders and place not in self._alone and self._odds[place] > 0
        ]

    def guesses(self, holders: Mapping[str, Sequence[str]], similar: Mapping[str, Sequence[str]]) -> list[Guess]:
        """`holders` gives the names that hold a word, and `similar` the corrections of an unknown one."""
        found: dict[tuple[int, str], Guess] = {}
        rivals: dict[Span, int] = defaultdict(int)
        for place, word in self.anchors:
            for spelling in (word, *similar.get(word, ())[:_MAX_CORRECTIONS]):
                names = holders.get(spelling, ())
                rivals[place, place + 1] += max(len(names) - _NAMES_BY_ONE_WORD, 0)
                for name in self._promising(names, place):
                    guess = self._align(place, name.split(" "))
                    if guess and (guess.first, guess.key) not in found:
                        found[guess.first, guess.key] = guess
                        rivals[guess.first, guess.last] += 1
        return [
            guess._replace(quality=guess.quality / rivals[guess.first, guess.last] ** _AMBIGUITY)
            if guess.kind == "partial" or self._leaves_words_out(guess)
            else guess
            for guess in found.values()
        ]

    def _leaves_words_out(self, guess: Guess) -> bool:
        """Whether the name is longer than two slips could explain."""
        return len(guess.key) > sum(map(len, self._wording.words[guess.first : guess.last])) + 2

    def _is_unusual(self, place: int) -> bool:
        wording = self._wording
        if wording.words[place].isdigit() and len(wording.words[place]) < 4:
            return False
        quoted = any(first <= place < last for first, last in wording.quoted)
        return self._odds[place] > _ORDINARY_ODDS or wording.capitals[place] or quoted

    def _promising(self, names: Sequence[str], place: int) -> Iterable[str]:
        """The most prominent names, and those that seem to hold a neighbouring word too."""
        promising = list(names[:_NAMES_BY_ONE_WORD])
        if len(names) > _NAMES_BY_ONE_WORD:
            words = self._wording.words
            before = (word for word in reversed(words[:place]) if word not in STOP_WORDS)
            after = (word for word in words[place + 1 :] if word not in STOP_WORDS)
            for neighbour in chain(islice(before, 1), islice(after, 1)):
                for part in dict.fromkeys((neighbour, neighbour[:3], neighbour[-3:])):
                    holding = [name for name in names if part in name]
                    promising += holding[:_NAMES_BY_TWO_WORDS]
                    if part == neighbour and holding:
                        break
            promising += [name for name in names if " " not in name][:1]
        return dict.fromkeys(promising)

    def _align(self, anchor: int, name: list[str]) -> Guess | None:
        """Grow a span both ways from the anchor while its words are in the name, in any order."""
        words = self._wording.words
        unused = dict(enumerate(name))
        edits = _take(words[anchor], unused)
        if edits is None:
            return None
        ends = []
        for step in (-1, 1):
            end = place = anchor
            while 0 <= (place := place + step) < len(words) and unused and abs(place - end) <= 3:
                word = words[place]
                is_initial = self._is_initial(place)
                if word in STOP_WORDS and word not in unused.values() and not is_initial:
                    if word in _JOINING_WORDS:
                        continue
                    break
                if (cost := _take(word, unused, is_initial, self._odds[place] > _ORDINARY_ODDS)) is not None:
                    edits += cost
                    whole = not unused and abs(place - end) == 1
                    end = place if word not in STOP_WORDS or whole or is_initial else end
                elif len(word) > 1 or word.isdigit() or abs(place - end) > 1:
                    break
            ends.append(end)
        guess = self._judge(ends[0], ends[1] + 1, name, unused, edits)
        others = [place for place in range(ends[0], ends[1] + 1) if place != anchor]
        # In "a game by Atari", the ordinary word belongs to the question and not to "Atari Games".
        if guess and others and anchor in self._alone and not any(map(self._is_unusual, others)):
            return guess._replace(quality=guess.quality * _ORDINARY_ADDITION)
        return guess

    def _judge(self, first: int, last: int, name: list[str], unused: dict[int, str], edits: int) -> Guess | None:
        key = "".join(name)
        words = self._wording.words[first:last]
        missing = [place for place, word in unused.items() if word not in STOP_WORDS]
        letters = sum(map(len, words))
        if UNSPACED.match(words[0]) and len(words) == len(name) >= 4 and len(missing) == 1:
            return Guess(first, last, key, "misspelt", 1 - 2 / len(name))
        quality = 1 - 3 * edits / letters
        if quality <= 0 or words == name:
            return None
        if not missing:
            return Guess(first, last, key, "misspelt" if edits else "partial", 0.9 * quality)
        used = [place for place in range(len(name)) if place not in unused]
        share = len(used) / (len(used) + len(missing))
        # People go by their last name, and most other things by their first word.
        quality *= (0.25 + 0.7 * share) * (1.0 if missing[-1] < used[-1] else 0.85 if missing[0] > used[0] else 0.6)
        if UNSPACED.match(words[0]) or len(name) > MAX_TITLE_WORDS:
            quality *= share
        if all(name[place].isdigit() for place in missing) or (letters <= 4 and words[0].isdigit()):
            quality *= _NUMBER_APART
        # "Marie Dupont" is not Marie Curie: a word of the question stands where the name has another.
        if (missing[0] < used[0] and self._contradicts(first, -1)) or (
            (missing[-1] > used[-1] or self._wording.capitals[last - 1]) and self._contradicts(last - 1, 1)
        ):
            quality *= _CONTRADICTED
        return Guess(first, last, key, "misspelt" if edits else "partial", quality)

    def _is_initial(self, place: int) -> bool:
        wording = self._wording
        dotted = wording.text.startswith(".", wording.ends[place])
        after_apostrophe = wording.text[wording.starts[place] - 1 : wording.starts[place]] in ("'", "’")
        word = wording.words[place]
        return len(word) == 1 and word.isalpha() and not after_apostrophe and (dotted or word not in "ais")

    def _contradicts(self, inside: int, step: int) -> bool:
        """Whether the next word from the span's edge, in that direction, looks like part of a name."""
        wording = self._wording
        outside = inside + step
        if step > 0 and wording.words[outside : outside + 1] == ["of"]:  # "University of Toronto"
            outside += 2 if wording.words[outside + 1 : outside + 2] == ["the"] else 1
        if not 0 <= outside < len(wording.words) or wording.words[outside] in _TITLES:
            return False
        word = wording.words[outside]
        if not wording.runs_on(max(outside, outside - step)):
            return outside < inside and self._is_initial(outside)
        if word.isdigit() or (word not in STOP_WORDS and self._is_initial(outside)):
            return True
        if wording.capitals[inside]:
            return wording.capitals[outside] and self._odds[outside] > _ORDINARY_ODDS
        return self._odds[outside] > 1


def _take(word: str, unused: dict[int, str], is_initial: bool = False, may_be_slip: bool = True) -> int | None:
    """Remove the name's word that this one stands for, and say how many slips that takes."""
    for place, other in unused.items():
        if other == word:
            del unused[place]
            return 0
    allowed = allowed_edits(word)
    for place, other in unused.items():
        if is_initial and other[:1] == word:
            del unused[place]
            return 0
        if allowed and (edits := OSA.distance(word, other)) <= 2:
            is_slip = may_be_slip and edits <= min(allowed, allowed_edits(other))
            if is_slip or stem(word) == stem(other):
                del unused[place]
                return edits if is_slip else 1
    return None
