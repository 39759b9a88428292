"""Programs that English wording suggests. As in the paper they only supervise training: the parser answers alone."""

import re
from collections.abc import Callable, Iterator
from functools import partial, reduce
from itertools import pairwise

from kbqa.text.nmn.language import GRAMMAR, TIME_UNITS, Sketch, Stretch, call
from kbqa.words import STOP_WORDS, split_words


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b", re.IGNORECASE)


_GREAT = "(?:larg|bigg|high|great|long|farth|heavi|tall|deep|wid|fast)"
_LITTLE = "(?:few|small|low|short|light|shallow|narrow|cheap|slow)"
_MORE, _LESS = f"more|most|{_GREAT}e(?:r|st)", f"less|least|{_LITTLE}e(?:r|st)"
_OF_COUNTS = ("more", "most", "fewer", "less", "fewest", "least")
_VERBS = "did|do|does|was|were|is|are|had|has|have|would|could|will|didn|weren|aren|wasn"
_PREPOSITIONS = "in|of|for|by|during|on|at|from|between|over|under|after|before|with|to|than|according|across"

_ORDERS = [
    (_words(_MORE), "num-gt"),
    (_words(_LESS), "num-lt"),
    (_words("later|latest|last|second|recent|recently|newer"), "date-gt"),
    (_words("first|earlier|earliest|sooner|before"), "date-lt"),
]
_OR = _words(r"or(?! (?:more|older|over|less|younger|higher|above|later)\b)")
_VERB, _BREAK = _words(_VERBS), _words(rf"{_VERBS}|{_PREPOSITIONS}|the|there|that|who|made|[a-z]{{3,}}ed|living")
_EXTREME = _words(f"(?<!at )(second[ -]|2nd )?(?:(most|{_GREAT}est)|least|{_LITTLE}est)")
_BEYOND_REACH = _words(r"(?:third|3rd|fourth|4th|fifth|two|three)[ -](?:\w+est|most|least)|top \w+|before or after")
_ORDINAL = _words(r"(?:first|second|third|fourth|last|final)(?! (?:two )?(?:half|quarter|period|week|month|year)s?)")
_ENDS_OPTION = _words(f"{_BREAK.pattern}|together|altogether|have")
_HOW_MANY = _words("how (?:many|much)|what (?:is|was) the (?:total )?number of|what percent(?:age)?|count the")
_HOW = _words(r"how \w+|what (?:was|is|were)(?= the)")
_TIME = _words("how many (?:total )?(years|months|days)|how long")
_AGE = _words("how old (?:was|were) (.+?) when")
_MARGIN = _words("did (.+?) (?:beat|lead|trail|exceed|defeat|outscore)")
_SEQUENCE = _words("after|before|since|following|prior to")
_PERCENT = re.compile(r"percent|%", re.IGNORECASE)
_NOT = re.compile(r"\bnot\b|n['’]t\b", re.IGNORECASE)
_COMPARATIVE = _words(f"{_MORE}|{_LESS}|older|younger")
_THAN = _words(r"than(?! \d)|compared (?:to|with)|versus|vs|as opposed to")
_CHANGE = _words(r"differen\w+|(?:in|de)creas\w+|drop\w*|ris\w+|rose|gr[eo]w\w*|f[ae]ll|chang\w+|declin\w+|gap")
_TOTAL = _words("total|combined|altogether|together|either|all|both")
_WHO = _words("who|whom|whose|which|what|where|when")
_SKIPPED = re.compile(rf"(?:\W|\b(?:{_VERBS}|there|either|it|of)\b)*", re.IGNORECASE)
_UNEXPRESSED = _words("average|mean|median|ratio|why|times (?:more|as)")
_YES_OR_NO = re.compile(rf"\s*(?:{_VERBS})\b", re.IGNORECASE)


def hints_for(question: str) -> list[Sketch]:
    """The programs of the first kind of wording that fits. The answer decides among them."""
    wording = _Wording(question)
    if _BEYOND_REACH.search(question):
        return []
    kinds: list[Callable[[], Iterator[Sketch]]] = (
        [wording.times, wording.complements, wording.differences, wording.amounts]
        if _HOW_MANY.search(question) or not _OR.search(question)
        else [wording.choices]
    )
    found = next((found for kind in kinds if (found := list(kind()))), [])
    if not found or (not wording.how_many and found[0].module == "find-num"):
        found += wording.things()
    return [sketch for sketch in found if len(sketch.steps()) <= GRAMMAR.max_length]


class _Wording:
    def __init__(self, question: str) -> None:
        self.text, self.end = question, len(question.rstrip(" ?."))
        self.how_many = _HOW_MANY.search(question)

    def choices(self) -> Iterator[Sketch]:
        joint = _OR.search(self.text)
        assert joint
        head = min(filter(None, (_WHO.search(self.text), _VERB.search(self.text))), key=re.Match.start, default=joint)
        # After "Was it higher in A, B or C", a comma is one of the list's own.
        signs = ["[:?]| - ", ", "] if head.re is _WHO else ["[:?]| - "]
        marks = (re.compile(sign).search(self.text, head.end(), joint.start() - 2) for sign in signs)
        opening = next((mark.end() for mark in marks if mark), None)
        if not opening and (
            mark := re.compile(r"(?:first|last|er|most|more|less), ").search(self.text, 0, joint.start())
        ):
            opening = mark.end()
        cues = ((order, pattern.search(self.text, 0, opening or self.end)) for pattern, order in _ORDERS)
        order, cue = next(((order, cue) for order, cue in cues if cue), ("", None))
        if not cue or not self._plain(*(options := self._options(joint, opening, cue))):
            return
        readings = [(order, list(map(self._find, options)))]
        if opening and order.startswith("num") and self._plain(things := self._noun(cue.end(), opening)):
            by = "count" if cue[0].lower() in _OF_COUNTS else "num"
            readings.append(
                (f"{by}{order[3:]}", [Sketch("filter", (self._find(things),), (each,)) for each in options])
            )
        for by, sides in readings:
            yield call("option", reduce(partial(call, f"compare-{by}"), sides))

    def times(self) -> Iterator[Sketch]:
        if age := _AGE.search(self.text):
            yield call("time-diff", self._find(age.span(1)), self._find(self._trimmed(age.end(), self.end)))
        if not (head := _TIME.search(self.text)) or _THAN.search(self.text) or _EXTREME.search(self.text):
            return
        unit = next(ending for ending, name in TIME_UNITS.items() if name == (head[1] or "years").lower())
        body = self._trimmed(head.end(), self.end)
        sides = self._between(head.end())
        if not sides and (cue := _SEQUENCE.search(self.text, head.end())):
            earlier = (head.end(), cue.start()) if cue.start() - head.end() > 12 else (0, head.start())
            verbs = [_words(verbs).search(self.text, cue.end() + 4) for verbs in ("did|does|until", _VERBS)]
            if self._plain(earlier):
                sides = self._trimmed(*earlier), self._trimmed(cue.end(), self.end)
            elif verb := verbs[0] or verbs[1]:
                sides = self._trimmed(cue.end(), verb.start()), self._trimmed(verb.end(), self.end)
        if sides and self._plain(*sides):
            yield call(f"time-diff{unit}", *map(self._find, sides))
        elif self._plain(body):
            yield from (call(module, self._find(body)) for module in (f"duration{unit}", "find-num"))

    def complements(self) -> Iterator[Sketch]:
        if not self.how_many or not (negation := _NOT.search(self.text)) or _THAN.search(self.text):
            return
        whole, part = self._trimmed(self.how_many.end(), negation.start()), self._trimmed(negation.end(), self.end)
        if not self._plain(whole, part):
            return
        joint = _OR.search(self.text, *part)
        sides = [self._trimmed(part[0], joint.start()), self._trimmed(joint.end(), part[1])] if joint else []
        taken = call("add", *map(self._number, sides)) if sides and self._plain(*sides) else self._number(part)
        yield call("subtract", call("hundred") if _PERCENT.search(self.text) else self._number(whole), taken)
        yield call("find-num", self._find((negation.start(), self.end)))

    def differences(self) -> Iterator[Sketch]:
        if not (head := self.how_many or _HOW.search(self.text)):
            return
        cue, sides = _COMPARATIVE.search(self.text, head.start()), None
        if cue and (than := _THAN.search(self.text, cue.end() + 2) or _words("over").search(self.text, cue.end())):
            sides = self._trimmed(cue.end(), than.start()), self._trimmed(than.end(), self.end)
        elif _CHANGE.search(self.text):
            sides = self._between(head.end())
        elif margin := _MARGIN.search(self.text):
            sides = margin.span(1), self._trimmed(margin.end(), self.end)
        if not sides or not self._plain(*sides):
            return
        nouns = (self._noun(ranked.end(), side[1]) for side in sides if (ranked := _EXTREME.search(self.text, *side)))
        shared = next(filter(self._plain, nouns), None)
        left, right = (self._events(side, shared) for side in sides)
        if shared and _words("his|her|its|their").search(self.text, *sides[1]) and left.inputs and right.inputs:
            right = right._replace(inputs=left.inputs)  # "Ada's longest jump than her shortest"
        yield call("subtract", call("find-num", left), call("find-num", right))
        if cue and cue[0] in _OF_COUNTS and not shared and self._plain(things := self._noun(*sides[0])):
            conditions = [self._trimmed(things[1], sides[0][1]), sides[1]]
            if self._plain(*conditions):
                yield call(
                    "subtract", *(call("count", self._filtered(self._find(things), each)) for each in conditions)
                )

    def amounts(self) -> Iterator[Sketch]:
        head = self.how_many or _HOW.search(self.text)
        if not head or not self._plain(body := self._trimmed(head.end(), self.end)):
            return
        verb = _VERB.search(self.text, body[0])
        ordinal = self._ordinal_subject(verb) if verb else None
        if ranked := _EXTREME.search(self.text, body[0]) or ordinal:
            start = verb.end() if verb and verb.end() <= ranked.start() else body[0]
            yield call("find-num", self._events(self._trimmed(start, self.end)))
            return
        yield call("find-num", self._find(body))
        if _UNEXPRESSED.search(self.text) or re.search(r"^by | by\W*$", self.text, re.IGNORECASE):
            return
        if self.how_many and self._plain(things := self._noun(body[0], self.end)):
            yield call("count", self._filtered(self._find(things), (0, head.start()), (things[1], self.end)))
        total = _TOTAL.search(self.text)
        if joint := _OR.search(self.text) or (total and _words("and").search(self.text)):
            if self._plain(*(sides := self._options(joint, None, head))):
                yield reduce(partial(call, "add"), map(self._number, sides))
        elif total:
            of = _words("of|on|from").search(self.text, body[0], verb.start() if verb else self.end)
            if self._plain(things := self._noun(of.end() if of else body[0], self.end)):
                yield call("sum", self._filtered(self._find(things), (things[1], self.end)))

    def things(self) -> Iterator[Sketch]:
        head = _WHO.search(self.text)
        if not head or _YES_OR_NO.match(self.text):
            return
        ranked = _EXTREME.search(self.text, head.end()) or _ORDINAL.search(self.text, head.end())
        if ranked and not _OR.search(self.text):
            owner = re.compile(r"\b(?:the|\w+['’]s) $").search(self.text, head.end(), ranked.start())
            start = owner.start() if owner else ranked.start()
            role = self._trimmed(head.start(), start)
            sort = self._noun(head.end(), start)  # "Which tower is the tallest?" is of towers
            readings = [self._events((start, self.end), sort if self._plain(sort) else role)]
            if ranked[0].lower() == "most" and self._plain(things := self._noun(ranked.end(), self.end)):
                readings.insert(0, self._filtered(self._find(things), (things[1], self.end)))
            yield from (call("span", Sketch("relocate", (events,), (role,))) for events in readings)
            if ranked.re is _EXTREME:
                return
        if head[0].lower() == "when" and self._plain(body := self._trimmed(head.end(), self.end)):
            yield call("find-date", self._find(body))
        yield call("read")

    def _ordinal_subject(self, verb: re.Match[str]) -> re.Match[str] | None:
        """As in "how many metres was the first jump"."""
        ordinal = _ORDINAL.search(self.text, verb.end()) if verb[0].lower() in ("was", "is") else None
        return ordinal if ordinal and not _words(_PREPOSITIONS).search(self.text, verb.end(), ordinal.start()) else None

    def _events(self, stretch: Stretch, implied: Stretch | None = None) -> Sketch:
        """What a phrase such as "Ada's longest jump in May" picks out. "The longest" alone is of `implied`."""
        start, end = stretch
        ranked = _EXTREME.search(self.text, start, end)
        if not (cue := ranked or _ORDINAL.search(self.text, start, end)):
            return self._find(stretch)
        things = self._noun(cue.end(), end)
        others = [(start, cue.start() if ranked else cue.end()), (things[1], end)]
        events = self._filtered(self._find(things if self._plain(things) else implied or stretch), *others)
        if not ranked:
            return events
        return call(f"find-{'second-' if ranked[1] else ''}{'max' if ranked[2] else 'min'}-num", events)

    def _between(self, start: int) -> tuple[Stretch, Stretch] | None:
        for opening, joints in (("between", ("and(?= the| when)", "and|to")), ("from", ("until|till", "to"))):
            if first := _words(opening).search(self.text, start):
                for joint in joints:
                    if second := _words(joint).search(self.text, first.end()):
                        return self._trimmed(first.end(), second.start()), self._trimmed(second.end(), self.end)
        return None

    def _options(self, joint: re.Match[str], opening: int | None, cue: re.Match[str]) -> list[Stretch]:
        """The items of "A or B", or of "A, B and C"."""
        last = self._trimmed(joint.end(), self.end)
        commas = [
            found.start() for found in re.compile(", ").finditer(self.text, opening or cue.end(), joint.start() - 3)
        ]
        if not opening and cue.start() > joint.end():  # "Did A or B happen first?"
            verb = self.text.rfind(" ", last[0], cue.start() - 1)
            last = self._trimmed(last[0], verb if verb > 0 else cue.start())
        elif not opening:
            before = _BREAK.finditer(self.text, cue.end(), min([*commas, joint.start()]) - 3)
            opening = max((each.end() for each in before if each[0] != "to"), default=cue.end())
            after = (each.start() for each in _ENDS_OPTION.finditer(self.text, last[0] + 3) if each[0] != "to")
            last = self._trimmed(last[0], next(after, self.end))
        return [*(self._trimmed(*each) for each in pairwise([opening or 0, *commas, joint.start()])), last]

    def _noun(self, start: int, end: int) -> Stretch:
        stop = _BREAK.search(self.text, start, end)
        if stop and re.search(r"\b(?:number|amount|percentage) $", self.text[: stop.start()]) and stop[0] == "of":
            return self._noun(stop.end(), end)
        return self._trimmed(start, stop.start() if stop else end)

    def _trimmed(self, start: int, end: int) -> Stretch:
        skipped = _SKIPPED.match(self.text, start, max(start, end))
        start = skipped.end() if skipped else start
        return start, start + len(self.text[start:end].rstrip(" ,:;?"))

    def _plain(self, *stretches: Stretch) -> bool:
        """Whether each holds a word with some meaning."""
        return all(not STOP_WORDS.issuperset(split_words(self.text[start:end])) for start, end in stretches)

    def _filtered(self, events: Sketch, *stretches: Stretch) -> Sketch:
        conditions = tuple(self._trimmed(*each) for each in stretches if self._plain(each))
        return Sketch("filter", (events,), conditions) if conditions else events

    def _find(self, stretch: Stretch) -> Sketch:
        return Sketch("find", argument=(stretch,))

    def _number(self, stretch: Stretch) -> Sketch:
        return call("find-num", self._find(stretch))
