"""Each module alone, with the shipped weights and inputs that are set by hand: a right answer proves no step right."""

import pytest
import torch

from kbqa.reasoners import SHIPPED_WEIGHTS
from kbqa.state import Passage
from kbqa.text.nmn import values
from kbqa.text.nmn.batch import passage_batch, question_batch
from kbqa.text.nmn.encoding import Problem
from kbqa.text.nmn.guessing import outcomes_of
from kbqa.text.nmn.layers import Calls
from kbqa.text.nmn.model import Model
from kbqa.text.nmn.network import Result
from kbqa.text.nmn.text import Text
from kbqa.text.nmn.values import Mentions

LOG = (
    "In January, Ada Byron sent a parcel of 40 kilos. Ben Okri sent a parcel of 75 kilos in February. "
    "The office employed 12 people. In March, Byron sent a parcel of 18 kilos. Okri also wrote three letters."
)
HISTORY = (
    "The mill opened on 3 May 1820. The canal was finished on 9 July 1820. The railway arrived in 1851. "
    "The strike lasted from 1 March 1860 to 11 June 1862."
)


@pytest.fixture(scope="module")
def bench():
    model, store = Model.load(SHIPPED_WEIGHTS, "cpu"), {}
    with torch.no_grad():
        yield lambda question, passage: Bench(model, store, question, passage)


class Bench:
    def __init__(self, model, store, question, passage):
        self.network, self.problem = model.network, Problem(Text.of_question(question), Text([Passage("", passage)]))
        questions = question_batch([self.problem.question], model.encoder, store, self.network.device)
        batch = passage_batch([self.problem], questions, [question.startswith("Who")], model.encoder, store)
        self.reading = self.network.encode(batch, questions, self.network.encode_questions(questions))

    def argument(self, words):
        start = self.problem.question.text.index(words)
        return torch.where(torch.tensor(self.problem.question.within([(start, start + len(words))])), 5.0, -5.0)[None]

    def at(self, word, which=slice(None), named=""):
        logits = torch.full(self.reading.batch.mask.shape, -15.0)
        logits[0, [n for n, each in enumerate(self.problem.passage.words) if each == word][which]] = 8
        return Mentions(logits, values.naming(self.argument(named)))

    def run(self, module, *inputs, words=""):
        argument = self.argument(words)
        calls = Calls(self.reading, torch.tensor([0]), argument, (argument < 0).float())
        return self.network.library.named(module)(calls, *inputs)

    def sentences(self, *call, **words):
        marked = self.run(*call, **words).value.members[0, : len(self.problem.passage)] > 0.5
        return self.problem.passage.sentence[marked.numpy()].tolist()

    def answer(self, module, *inputs):
        found = outcomes_of(self.problem, module, Result(self.run(module, *inputs), 0))
        best = max(found, key=found.get)
        assert found[best] > 0.5
        return best


def test_find_marks_each_mention_once(bench):
    assert bench("How many parcels were sent?", LOG).sentences("find", words="parcels") == [0, 1, 3]


@pytest.mark.parametrize(
    ("question", "words", "kept"),
    [
        ("How many parcels did Byron send?", "Byron send", [0, 3]),
        ("How many parcels were sent in February?", "sent in February", [1]),
        ("How many parcels were sent over 30 kilos?", "sent over 30 kilos", [0, 1]),
        ("How many kilos was the first parcel?", "the first", [0]),
        ("How many kilos was the last parcel?", "the last", [3]),
    ],
)
def test_filter_keeps_those_that_fit(bench, question, words, kept):
    log = bench(question, LOG)
    assert log.sentences("filter", log.at("parcel"), words=words) == kept


@pytest.mark.parametrize(("rank", "sentence"), [("max", 1), ("min", 3), ("second-max", 0), ("second-min", 0)])
def test_extremes_rank_only_the_mentions(bench, rank, sentence):
    log = bench("How many kilos was that parcel?", LOG)
    assert log.sentences(f"find-{rank}-num", log.at("parcel")) == [sentence]


def test_numbers_are_found_counted_and_added(bench):
    log = bench("How many kilos of parcels were there?", LOG)
    first, second = (log.run("find-num", log.at("parcel", slice(n, n + 1))).value for n in (0, 1))
    assert log.answer("find-num", log.at("parcel", slice(2, 3))) == "18"
    assert [log.answer("count", log.at(word)) for word in ("parcel", "letters", "nothing")] == ["3", "3", "0"]
    assert log.answer("sum", log.at("parcel")) == "133"
    assert [log.answer(module, first, second) for module in ("add", "subtract")] == ["115", "35"]
    assert log.answer("subtract", log.run("hundred").value, first) == "60"


def test_relocate_goes_to_the_agent_and_span_names_him(bench):
    log = bench("Who sent the second parcel?", LOG)
    agent = log.run("relocate", log.at("parcel", slice(1, 2)), words="Who sent").value
    assert log.problem.passage.words[agent.logits.argmax()] in ("Ben", "Okri")
    assert log.answer("span", log.at("Okri", slice(1))) == "Ben Okri"


def test_read_asks_the_reader(bench):
    assert bench("Who sent a parcel of 40 kilos?", LOG).answer("read") == "Ada Byron"


@pytest.mark.parametrize(
    ("module", "chosen"), [("num-lt", "Ada"), ("num-gt", "Ben"), ("count-lt", "Ben"), ("count-gt", "Ada")]
)
def test_comparisons_of_numbers_and_counts(bench, module, chosen):
    log = bench("Which sent more kilos, Ada or Ben?", LOG)
    sides = log.at("parcel", slice(0, 3, 2), "Ada"), log.at("parcel", slice(1, 2), "Ben")
    assert log.answer("option", log.run(f"compare-{module}", *sides).value) == chosen


@pytest.mark.parametrize(("order", "chosen"), [("lt", "mill"), ("gt", "canal")])
def test_dates_are_compared_to_the_day(bench, order, chosen):
    history = bench("Which came first, canal or mill?", HISTORY)
    sides = (history.at(word, named=word) for word in ("canal", "mill"))
    assert history.answer("option", history.run(f"compare-date-{order}", *sides).value) == chosen


def test_dates_and_the_time_between_them(bench):
    history = bench("How long?", HISTORY)
    mill, canal, railway, strike = map(history.at, ("mill", "canal", "railway", "strike"))
    assert history.answer("find-date", canal) == "9 July 1820"
    assert history.answer("time-diff", railway, mill) == "31"
    assert [history.answer(f"time-diff-{unit}", mill, canal) for unit in ("months", "days")] == ["2", "67"]
    assert [history.answer(f"duration{unit}", strike) for unit in ("", "-months", "-days")] == ["2", "27", "832"]
    assert history.run("time-diff-days", railway, mill).value.probabilities.sum() < 0.2  # 1851 has no day
