"""Rebuild linkers/mention_weights.json from the training parts of SimpleQuestions and KgCLUE, and from Break."""

import argparse
import csv
import gzip
import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from sklearn.linear_model import LogisticRegression

from kbqa.catalog.name_keys import name_key
from kbqa.datasets.simplequestions import read_simplequestions
from kbqa.linkers.mentions import Span, Wording
from kbqa.linkers.plausibility import UNSEEN_WORD_ODDS, WEIGHTS_FILE, odds_of_words, span_features
from kbqa.linkers.whole_names import Phrases
from kbqa.words import STOP_WORDS

Marked = tuple[Wording, Span]
MIN_TIMES_OUTSIDE = 2


def marked(text: str, start: int, end: int) -> Marked:
    wording = Wording.of(text)
    return wording, wording.span_within(start, end)


def simple_questions(data: Path) -> Iterator[Marked]:
    for question in read_simplequestions(data / "simplequestions"):
        if question.split == "train" and question.mention:
            yield marked(question.text, *question.mention)


def kgclue(data: Path) -> Iterator[Marked]:
    with gzip.open(data / "kgclue/train.json.gz", "rt", encoding="utf-8") as lines:
        for example in map(json.loads, lines):
            mention = re.split(r"（| \|\|\| ", example["answer"])[0]
            if mention and (start := example["question"].find(mention)) >= 0:
                yield marked(example["question"], start, start + len(mention))


def words_by_capitals(data: Path) -> Iterator[tuple[str, bool]]:
    """Break marks no mentions, but where a question has capitals they show which words are in names."""
    with gzip.open(data / "break/logical_forms_dev.csv.gz", "rt", encoding="utf-8") as lines:
        for row in csv.DictReader(lines):
            wording = Wording.of(row["question_text"])
            if any(wording.capitals):
                yield from zip(wording.words, wording.capitals, strict=True)


def count_word_odds(questions: Sequence[Marked], others: Sequence[tuple[str, bool]]) -> dict[str, float]:
    counts = Counter(others)
    for wording, (first, last) in questions:
        counts.update((word, first <= place < last) for place, word in enumerate(wording.words))
    odds = {
        word: round(2 * math.log((counts[word, True] + 1) / (outside + 0.5))) / 2
        for (word, inside), outside in counts.items()
        if not inside and outside >= MIN_TIMES_OUTSIDE and not word.isdigit()
    }
    return {word: value for word, value in odds.items() if value < UNSEEN_WORD_ODDS}


def fit(questions: Sequence[Marked], others: Sequence[tuple[str, bool]]) -> list[float]:
    """Tell each mention from the phrases of its question that are other questions' mentions."""
    keys = {name_key(wording.written(*span)) for wording, span in questions if span[0] < span[1]}
    # Words are counted on other questions than the weights are fitted on, as they will be in use.
    word_odds = count_word_odds([question for index, question in enumerate(questions) if index % 4], others)
    features, is_mention = [], []
    for wording, (first, last) in questions[::4]:
        odds = odds_of_words(wording.words, word_odds, STOP_WORDS)
        for start, end, _, kind, _ in Phrases(wording).guesses(keys):
            # The linker discounts a span inside a longer match by itself.
            if kind == "spelt" and ((start, end) == (first, last) or not first <= start < end <= last):
                features.append(span_features(wording, odds, start, end))
                is_mention.append((start, end) == (first, last))
    model = LogisticRegression(fit_intercept=False, max_iter=1_000).fit(features, is_mention)
    return [round(weight, 3) for weight in model.coef_[0].tolist()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    data = parser.parse_args().data
    english, chinese, others = list(simple_questions(data)), list(kgclue(data)), list(words_by_capitals(data))
    by_odds = defaultdict(list)
    for word, odds in sorted(count_word_odds(english + chinese, others).items()):
        by_odds[odds + 0.0].append(word)
    saved = {
        "format": 1,
        "spaced": fit(english, others),
        "unspaced": fit(chinese, others),
        "word_odds": {str(odds): " ".join(by_odds[odds]) for odds in sorted(by_odds)},
    }
    path = Path(__file__).parent.parent / "linkers" / WEIGHTS_FILE
    path.write_text(json.dumps(saved, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
