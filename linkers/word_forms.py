"""Other forms of an English word under which a graph may hold it: "volvos" as "volvo", "Italian" as "Italy"."""

from functools import lru_cache

from kbqa.words import STOP_WORDS

_ENDINGS = {
    "s": ("",),
    "es": ("",),
    "ies": ("y",),
    "men": ("man",),
    "an": ("a", "e", "o", "", "y"),
    "ian": ("", "a", "y", "e", "ium"),
    "ese": ("", "a"),
    "ish": ("", "en", "ey", "land", "and"),
    "i": ("",),
    "ing": ("", "e"),
    "ic": ("", "y"),
    "ist": ("y", "ry", "s", "ism"),
    "ical": ("y", "ics", "istry"),
}
_IRREGULAR = {
    "american": ("usa", "unitedstates", "unitedstatesofamerica", "us"),
    "argentine": ("argentina",),
    "british": ("unitedkingdom", "greatbritain", "britain", "uk"),
    "cypriot": ("cyprus",),
    "czech": ("czechia", "czechrepublic"),
    "danish": ("denmark",),
    "dutch": ("netherlands",),
    "filipino": ("philippines",),
    "french": ("france",),
    "german": ("germany",),
    "greek": ("greece",),
    "irish": ("ireland",),
    "lebanese": ("lebanon",),
    "norwegian": ("norway",),
    "peruvian": ("peru",),
    "portuguese": ("portugal",),
    "scottish": ("scotland",),
    "spanish": ("spain",),
    "swiss": ("switzerland",),
    "thai": ("thailand",),
    "welsh": ("wales",),
    **dict.fromkeys(("woman", "women"), ("female",)),
    **dict.fromkeys(("man", "men"), ("male",)),
}
_REGULAR_NATIONALITIES = """
african asian australian austrian belgian brazilian canadian chinese egyptian english european finnish hungarian indian
israeli italian japanese korean mexican polish russian swedish turkish
"""
# In the training questions these describe the answer and never name the subject, yet they do refer to a node.
REFERRING_WORDS = frozenset({*_IRREGULAR, *_REGULAR_NATIONALITIES.split(), "male", "female"}) - {"man", "men"}
_SAME_COUNTRY = (("us", "usa", "unitedstates", "unitedstatesofamerica", "america"), ("uk", "unitedkingdom", "britain"))
_SAME_WORD = (("st", "saint"), ("mt", "mount"), ("ft", "fort"), ("jr", "junior"), ("dept", "department"))
EQUIVALENTS = {
    key: tuple(other for other in group if other != key) for group in _SAME_COUNTRY + _SAME_WORD for key in group
}


@lru_cache(maxsize=65_536)
def other_forms(word: str) -> tuple[str, ...]:
    """Guesses, most of them no words at all: only those that name something count."""
    if len(word) < 3 or word in STOP_WORDS or not (word.isascii() and word.isalpha()):
        return ()
    forms = [*_IRREGULAR.get(word, ())]
    for ending, replacements in _ENDINGS.items():
        root = word.removesuffix(ending)
        if root != word and len(root) >= (4 if len(ending) == 1 and ending != "s" else 3):
            forms += [root + replacement for replacement in replacements]
    if not word.endswith("s"):
        forms.append(word[:-1] + "ies" if word[-1] == "y" and word[-2] not in "aeiou" else word + "s")
    elif word.endswith(("ans", "ists")):
        forms += other_forms(word[:-1])
    return tuple(form for form in dict.fromkeys(forms) if form != word)
