"""Reading a question into words, with what its writing and spaCy say about where names are."""

from __future__ import annotations

import re
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from kbqa.words import STOP_WORDS, UNSPACED, WORD, split_words

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc

Span = tuple[int, int]  # of words: the first, and the one after the last

_QUOTED = re.compile(r"""["“„«《「『][^"“”«»《》「」『』]+["”“»》」』]|(?<!\w)['‘`]\S.*?(?<=\S)['’`](?!\w)""")
_INNER_PUNCTUATION = re.compile(r"(?a:\w)[^\w\s]+(?a:\w)")
_SENTENCE_END = re.compile(r"[.?!]\s")
_MAX_LEXEMES = 200_000  # spaCy remembers every word it has seen, and a server sees no end of them


@dataclass
class Wording:
    """A question as folded words, each with its place in the text."""

    text: str
    words: list[str]
    starts: list[int]
    ends: list[int]
    capitals: list[bool]  # all false where capitals tell nothing, as in Title Case or at the start of a sentence
    quoted: list[Span]
    inside_token: set[int] = field(default_factory=set)  # words that go on a spaCy token, as "5" does in "3.5"
    entities: set[Span] = field(default_factory=set)  # found by the user's own pipeline

    @classmethod
    def of(cls, text: str) -> Wording:
        places = [found.span() for found in WORD.finditer(text)]
        starts, ends = [start for start, _ in places], [end for _, end in places]
        wording = cls(text, split_words(text), starts, ends, [], [])
        wording.capitals = wording._telling_capitals()
        wording.quoted = [wording.span_within(*found.span()) for found in _QUOTED.finditer(text)]
        return wording

    def written(self, first: int, last: int) -> str:
        return self.text[self.starts[first] : self.ends[last - 1]]

    def span_within(self, start: int, end: int) -> Span:
        return sum(place < start for place in self.starts), sum(place <= end for place in self.ends)

    def runs_on(self, place: int) -> bool:
        """Whether that word and the one before it could be of one name: at most a space or a hyphen parts them."""
        return 0 < place < len(self.words) and self.text[self.ends[place - 1] : self.starts[place]].strip() in "-_"

    def _telling_capitals(self) -> list[bool]:
        text, starts = self.text, self.starts
        capitals = [text[start].isupper() for start in starts]
        uncapitalised = (text[start] for start in starts if not text[start].isupper())
        if not any(capitals[1:]) or not any(map(str.isalpha, uncapitalised)):
            return [False] * len(starts)
        for place, word in enumerate(self.words):
            if capitals[place] and (place == 0 or word == "i"):
                capitals[place] = word not in STOP_WORDS and self.runs_on(place + 1) and capitals[place + 1]
            elif capitals[place] and word in STOP_WORDS:
                capitals[place] = not _SENTENCE_END.search(text, self.ends[place - 1], starts[place])
        return capitals


class MentionReader:
    """Reads questions with the user's spaCy pipeline, or else with the language's blank one."""

    def __init__(self, language: str, nlp: Language | None) -> None:
        self._language = re.split("[-_]", language.lower())[0]
        self._nlp = nlp
        self._lock = threading.Lock()  # spaCy's vocabulary is not safe to grow from several threads

    @cached_property
    def stop_words(self) -> frozenset[str]:
        """The function words of English and of the language."""
        if self._language == "en":
            return STOP_WORDS
        own = ("".join(split_words(word)) for word in (self._nlp or self._blank).Defaults.stop_words)
        return STOP_WORDS | {word for word in own if not UNSPACED.match(word)}

    def read(self, texts: Sequence[str]) -> list[Wording]:
        wordings = [Wording.of(text) for text in texts]
        # A blank pipeline adds something only where punctuation joins words, so most questions never wait for spaCy.
        parsed = [wording for wording in wordings if self._nlp or _INNER_PUNCTUATION.search(wording.text)]
        if parsed:
            with self._lock:
                nlp = self._nlp or self._blank
                encodable = (wording.text.encode(errors="replace").decode() for wording in parsed)
                for wording, doc in zip(parsed, nlp.pipe(encodable), strict=True):
                    _annotate(wording, doc)
                if not self._nlp and len(nlp.vocab) > _MAX_LEXEMES:
                    del self._blank
        return wordings

    @cached_property
    def _blank(self) -> Language:
        import spacy

        try:
            return spacy.blank(self._language)
        except ImportError:  # spaCy lacks the language, or its tokenizer needs another package
            return spacy.blank("xx")


def _annotate(wording: Wording, doc: Doc) -> None:
    token_starts = set(doc.to_array("IDX").tolist())
    for place in range(1, len(wording.words)):
        between = range(wording.ends[place - 1], wording.starts[place] + 1)
        joined = wording.text[between.start : between.stop - 1]
        if joined.isascii() and joined not in "_" and token_starts.isdisjoint(between):
            wording.inside_token.add(place)
    if doc.has_annotation("ENT_IOB"):
        wording.entities = {wording.span_within(entity.start_char, entity.end_char) for entity in doc.ents}
