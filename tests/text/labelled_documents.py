"""Generated documents with labelled spans."""

import random
from functools import cache

from kbqa.reasoners import Schedule
from kbqa.text.zooming import LabelledText, Labeller, Span

FILLER = ["the", "board", "met", "again", "and", "read", "its", "papers", "with", "care", "before", "lunch"]
FAULT = ["pump", "leaked", "valve", "cracked", "water", "rose", "alarm", "rang"]


def sentence(draw, words):
    return " ".join(draw.choices(words, k=draw.randint(4, 7))).capitalize() + "."


def assembled(parts):
    """From (label or None, text) pairs."""
    text, spans = "", []
    for label, part in parts:
        if label:
            spans.append(Span(label, len(text), len(text) + len(part)))
        text += part
    return LabelledText(text, spans)


def reports(count, seed):
    """A fault of several paragraphs, two remedies side by side, and a code in the middle of a sentence."""
    draw = random.Random(seed)

    def paragraphs(words):
        return "".join(" ".join(sentence(draw, words) for _ in range(3)) + "\n\n" for _ in range(draw.randint(1, 2)))

    def remedy():
        return "remedy", f"Replace the {draw.choice(FAULT)} soon. "

    def report():
        code = [(None, "See "), ("code", f"<{draw.randint(10, 99)}>"), (None, " and read its papers.\n\n")]
        middle = [[("fault", paragraphs(FAULT))], [remedy(), remedy(), (None, "\n\n")], code]
        draw.shuffle(middle)
        return assembled([part for parts in middle for part in [(None, paragraphs(FILLER)), *parts]])

    return [report() for _ in range(count)]


def interleaved_lists(count, seed):
    """Only a list's first item shows its label. The others lie among filler and the items of two more lists."""
    draw = random.Random(seed)

    def document():
        lists = [["1.", "2.", "3.", "4."], ["(a)", "(b)", "(c)", "(d)"], ["i)", "ii)", "iii)", "iv)"]]
        labels, parts = draw.choices(["granted", "refused"], k=3), []
        for number in draw.sample([0, 1, 2] * 4, 12):
            words = f"These are {labels[number]}." if len(lists[number]) == 4 else "The same."
            parts += [(labels[number], f"{lists[number].pop(0)} {words}\n"), (None, "Read with care.\n")]
        return assembled(parts)

    return [document() for _ in range(count)]


@cache
def trained(model):
    return Labeller.train(reports(60, 0), model, Schedule(epochs=12), encoder=None, device="cpu")
