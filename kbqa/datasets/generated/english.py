"""Inflection, and the forms of a predicate.

A predicate starts with its verb's base form: "work for [Acme]". A leading `^` puts it in the past and `!` negates it.
"""

from __future__ import annotations

import re
from functools import cache

from kbqa.datasets.generated.grammar import Dice

PREPOSITIONS = frozenset(
    "in at on to for from by with of into under through over about as against near after around across during".split()  # noqa: SIM905
)
_FUNCTION_WORDS = PREPOSITIONS | frozenset(
    """be is are was were have has had do does did a an the what which who whom when where how many much there it its
    their them i you we they can get go up out off and or that kind sort @ #""".split()  # noqa: SIM905
)
_IRREGULAR_VERBS = """
have had,do did done,go went gone,write wrote written,make made,build built,sell sold,buy bought,win won,
teach taught,lead led,run ran run,hold held,take took taken,give gave given,come came come,sing sang sung,
speak spoke spoken,drive drove driven,fly flew flown,grow grew grown,eat ate eaten,pay paid,send sent,
spend spent,find found,fight fought,lose lost,leave left,begin began begun,draw drew drawn,get got,keep kept,
see saw seen,oversee oversaw overseen,know knew known,meet met,sit sat,stand stood,lie lay lain,cost cost,
put put,set set,hit hit,read read,ride rode ridden,rise rose risen,fall fell fallen,sink sank sunk,feed fed,
bring brought,catch caught,shoot shot,beat beat beaten,bear bore borne,lend lent,show showed shown,sleep slept,
become became become,broadcast broadcast,hear heard,wear wore worn,dig dug,undergo underwent undergone,
break broke broken,steal stole stolen,strike struck,bind bound,deal dealt,co-write co-wrote co-written
"""
_PASTS = {base: (forms[0], forms[-1]) for base, *forms in map(str.split, _IRREGULAR_VERBS.split(","))}
_PLURALS = {
    "person": "people", "child": "children", "man": "men", "woman": "women", "wife": "wives", "shelf": "shelves",
    "hero": "heroes", "volcano": "volcanoes", "alumnus": "alumni", "genus": "genera", "thesis": "theses",
    "diagnosis": "diagnoses", "medium": "media", "chairman": "chairmen", "staff": "staff", "aircraft": "aircraft",
    "spacecraft": "spacecraft", "offspring": "offspring", "software": "software", "equipment": "equipment",
    "fish": "fish", "monarch": "monarchs", "grandchild": "grandchildren", "personnel": "personnel", "cast": "cast",
    "wildlife": "wildlife", "prey": "prey", "cattle": "cattle", "money": "money", "education": "education",
}  # fmt: skip
_DEGREES = {"good": ("better", "best"), "bad": ("worse", "worst"), "far": ("farther", "farthest")}
_STATES = ("have", "cost", "belong", "contain", "own", "include", "weigh", "lie", "come", "know", "like")
_VERB = re.compile(r"(!?)(\^?)(\[?)([\w-]+)(.*)", re.DOTALL)
_DOUBLES = re.compile(r"^[^aeiou]*[aeiou][bdgmnprt]$|(mit|cur|refer|transfer|trol|quip)$")


@cache
def mark(phrase: str) -> str:
    """Bracket the content words."""
    return re.sub(r"[\w'-]+", lambda word: word[0] if word[0] in _FUNCTION_WORDS else f"[{word[0]}]", phrase)


def _suffixed(word: str, suffix: str) -> str:
    if word.endswith("ie") and suffix == "ing":
        return word[:-2] + "ying"
    if word.endswith("e") and not (suffix == "ing" and word.endswith("ee")):
        return word[:-1] + suffix
    if re.search("([^aeiou]|ce)y$", word) and suffix != "ing":
        return word[:-1].removesuffix("e") + "i" + suffix
    return word + word[-1] + suffix if _DOUBLES.search(word) else word + suffix


@cache
def _with_s(word: str) -> str:
    if re.search("[^aeiou]y$", word):
        return word[:-1] + "ies"
    return word + "es" if re.search("(s|x|z|ch|sh|go|^do)$", word) else word + "s"


@cache
def plural(noun: str) -> str:
    head, *rest = re.split("( of | in | per | to )", noun, maxsplit=1)
    front, space, word = head.rpartition(" ")
    if word in _PLURALS:
        word = _PLURALS[word]
    elif not re.search("([^su]s|ed)$", word):
        word = _with_s(word)
    return front + space + word + "".join(rest)


@cache
def degree(adjective: str, superlative: bool) -> str:
    """The marked comparative or superlative: "[taller]", "most [expensive]", "[highest] [paid]"."""
    first, _, rest = adjective.partition(" ")
    syllables = len(re.findall("[aeiouy]+", first.removesuffix("e")))
    if first in _DEGREES:
        return mark(f"{_DEGREES[first][superlative]} {rest}".strip())
    if (syllables == 1 and not first.endswith("ed")) or (syllables == 2 and first.endswith(("y", "ow"))):
        return mark(f"{_suffixed(first, 'est' if superlative else 'er')} {rest}".strip())
    return f"{'most' if superlative else 'more'} {mark(adjective)}"


@cache
def _past(verb: str, participle: bool = False) -> str:
    return _PASTS[verb][participle] if verb in _PASTS else _suffixed(verb, "ed")


def passive(frame: str) -> str | None:
    """From "^[direct]", "^be [directed] by". Only a lone transitive verb has one."""
    match = re.fullmatch(r"(\^?)\[([\w-]+)\]", frame)
    return f"{match[1]}be [{_past(match[2], True)}] by" if match and match[2] not in ("contain", "include") else None


def possessive(phrase: str) -> str:
    return phrase + ("'" if phrase.endswith("s]") and phrase.islower() else "'s")


def split_preposition(frame: str) -> tuple[str, str]:
    rest, _, last = frame.rpartition(" ")
    return (rest, last) if last in PREPOSITIONS else (frame, "")


def _auxiliary(verb: str, past: bool, many: bool) -> str:
    forms = (("is", "are"), ("was", "were")) if verb == "be" else (("does", "do"), ("did", "did"))
    return forms[past][many]


def finite(predicate: str, many: bool, dice: Dice) -> str:
    """After its subject: "works for", "were not built by", "has directed"."""
    negated, past, bracket, verb, rest = _VERB.findall(predicate)[0]
    have = "have" if many else "has"
    if past and "[born]" not in rest and dice.chance(0.15):
        adverb = dice.pick(("not ", "never ")) if negated else dice.pick(("", "", "", "", "ever "))
        return f"{have} {adverb}{bracket}{'been' if verb == 'be' else _past(verb, True)}{rest}"
    auxiliary = _auxiliary(verb, bool(past), many)
    if negated:
        auxiliary += dice.pick((" not", " not", " not", "n't"))
        return auxiliary + rest if verb == "be" else f"{auxiliary} {bracket}{verb}{rest}"
    adverb = dice.say("past_adverb" if past else "adverb") + " " if dice.chance(0.03) else ""
    if verb == "be":
        return f"{auxiliary} {adverb}{rest}"
    if not past and verb not in _STATES and dice.chance(0.04):
        return f"{_auxiliary('be', False, many)} {bracket}{_suffixed(verb, 'ing')}{rest}"
    return adverb + (predicate if many and not past else present_or_past(predicate))


def inverted(subject: str, predicate: str, many: bool, dice: Dice) -> str:
    """As in a question: "does [Ann] work for", "was [Ann] born in"."""
    negated, past, bracket, verb, rest = _VERB.findall(predicate)[0]
    if negated:
        subject += " not"
    if verb == "be":
        return f"{_auxiliary(verb, bool(past), many)} {subject}{rest}"
    if past and dice.chance(0.2):
        return f"{'have' if many else 'has'} {subject} {bracket}{_past(verb, True)}{rest}"
    return f"{_auxiliary(verb, bool(past) or dice.chance(0.05), many)} {subject} {bracket}{verb}{rest}"


def reduced(predicate: str, dice: Dice) -> str | None:
    """Straight after a noun, if it can stand there: "working for", "built by", "with a price of"."""
    negated, past, bracket, verb, rest = _VERB.findall(predicate)[0]
    if verb == "have" and dice.chance(0.85):
        return ("without" if negated else "with") + rest
    if verb == "be":
        stands = " " in rest.strip() and not rest.startswith((" a ", " the ", " either", " one ")) and "'s" not in rest
        return ("not" if negated else "") + rest if stands and not re.fullmatch(r" \[[^]]*\]", rest) else None
    return None if past else f"{'not ' if negated else ''}{bracket}{_suffixed(verb, 'ing')}{rest}"


def present_or_past(frame: str) -> str:
    """The plain third person singular, as a property's name has it."""
    _, past, bracket, verb, rest = _VERB.findall(frame)[0]
    if verb == "be":
        return _auxiliary(verb, bool(past), False) + rest
    return bracket + (_past(verb) if past else "has" if verb == "have" else _with_s(verb)) + rest
