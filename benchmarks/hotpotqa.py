"""CogQA on HotpotQA's `dev_distractor` and on everyday documents, with its ablations and its cost."""

import argparse
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean, median

from accuracy import sample

from kbqa.datasets.examples import read_examples
from kbqa.evaluation.hotpotqa import best_match, metrics
from kbqa.pipelines import Pipeline
from kbqa.pipelines.collections import linked_in_memory
from kbqa.pipelines.pipeline import DEFAULT_MIN_CONFIDENCE
from kbqa.pipelines.shipped.cogqa import everyday_examples
from kbqa.state import Example, Question
from kbqa.text import cogqa
from kbqa.text.cogqa.extraction import Visit, body
from kbqa.text.cogqa.fitting import RIGHT_ENOUGH
from kbqa.text.cogqa.frontier import weigh
from kbqa.text.cogqa.inquiry import Inquiry
from kbqa.text.cogqa.layout import Layout
from kbqa.text.cogqa.verdicts import decide
from kbqa.text.collection import Collection
from kbqa.text.passages import terms_of

ONE_SHOT_PARAGRAPHS = 5  # as many as CogQA reads


def answer_f1(examples: Sequence[Example], texts: Sequence[str | None]) -> str:
    return f"answer F1 {100 * fmean(best_match(text, each).f1 for each, text in zip(examples, texts, strict=True)):.1f}"


def surest_span(inquiry: Inquiry) -> str | None:
    spans = [(span.margin, node.text(span)) for node in inquiry.nodes for span in node.spans("answers")]
    return max(spans)[1] if spans else None


def score(name: str, reasoner: cogqa.CogQA, examples: Sequence[Example], collection: Collection | None) -> None:
    inquiries: list[Inquiry] = []
    inquire = reasoner.inquire
    reasoner.inquire = lambda some: inquiries.extend(some) or inquire(some)
    answers = reasoner.answer([Question(e.question.text) if collection else e.question for e in examples], collection)
    del reasoner.inquire
    print(name, ", ".join(f"{figure} {100 * value:.1f}" for figure, value in metrics(examples, answers).items()))
    texts = [answer.values[0].label if answer.values else None for answer in answers]
    right = [best_match(text, each).f1 >= RIGHT_ENOUGH for each, text in zip(examples, texts, strict=True)]
    given = [
        is_right for is_right, answer in zip(right, answers, strict=True) if answer.confidence >= DEFAULT_MIN_CONFIDENCE
    ]
    print(f"  at the threshold: {len(given) / len(answers):.1%} answered, {fmean(given):.1%} of them with F1 >= 0.5")
    print(f"  System 1 alone: {answer_f1(examples, list(map(surest_span, inquiries)))}")
    passes = [each.passes for each in inquiries]
    print(f"  System 1's passes: median {median(passes)}, mean {fmean(passes):.1f}", flush=True)


def one_shot(reasoner: cogqa.CogQA, examples: Sequence[Example], collection: Collection) -> None:
    inquiries = [Inquiry(each.question.text, collection) for each in examples]
    for inquiry in inquiries:
        inquiry.add(collection.search(terms_of(inquiry.question), ONE_SHOT_PARAGRAPHS))
        visits = [Visit(inquiry.question, node.paragraph) for node in inquiry.nodes]
        for node, visit, extraction in zip(inquiry.nodes, visits, reasoner.extractor.extract(visits, {}), strict=True):
            node.reads[None] = visit, extraction
    print(f"one-shot BM25, same reader: {answer_f1(examples, list(map(surest_span, inquiries)))}")
    weigh(inquiries, reasoner.system.guide)
    verdicts = decide(reasoner.system.network, list(map(Layout, inquiries)))
    print(f"  with System 2 as well: {answer_f1(examples, [verdict.candidate.text for verdict in verdicts])}")


def cpu_seconds(call: Callable[[], object]) -> float:
    started = time.process_time()
    call()
    return time.process_time() - started


def cost(reasoner: cogqa.CogQA, examples: Sequence[Example]) -> None:
    """Beside the reader as transformers runs it, and as kbqa does, on the question and one of its paragraphs."""
    import torch
    from transformers import AutoModelForQuestionAnswering

    reader = reasoner.plain_reader
    stock = AutoModelForQuestionAnswering.from_pretrained(reader.name)
    reasoner.answer([examples[0].question])
    ours, theirs, whole = [], [], []
    for example in examples:
        paragraphs = Collection.of(example.question.passages).paragraphs
        asked, *texts = reader.tokenize([example.question.text, *map(body, paragraphs[:4])])
        for ids, _ in (reader.pair(asked.ids, text.ids[: reader.room(asked.ids)]) for text in texts):
            ours.append(cpu_seconds(partial(reader.read, [ids])))
            with torch.no_grad():
                theirs.append(cpu_seconds(partial(stock, torch.tensor([ids]))))
        whole.append(cpu_seconds(partial(reasoner.answer, [example.question])))
    each = median(whole)
    print(f"the median question: {1000 * each:.0f} ms")
    print(f"  in passes: {each / median(theirs):.1f} of the stock reader, {each / median(ours):.1f} of kbqa's")


def everyday() -> None:
    examples = everyday_examples(Path(__file__).with_name("everyday.json"))
    pairs = list(zip(examples, Pipeline().ask_many([each.question for each in examples]), strict=True))
    given = [
        best_match(answer.values[0].label, each).f1 >= RIGHT_ENOUGH
        for each, answer in pairs
        if each.answers and answer.values
    ]
    declined = [not answer.values for each, answer in pairs if not each.answers]
    print(
        f"everyday: of {len(pairs) - len(declined)} answerable, {sum(given)} right, {given.count(False)} wrong; "
        f"of {len(declined)} unanswerable, {sum(declined)} declined"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=["distractor", "pooled", "one-shot", "cost", "everyday"])
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--questions", type=int, help="score a sample of this many")
    arguments = parser.parse_args()
    folder, reasoner = arguments.data / "hotpotqa", cogqa.load()
    examples = sample(read_examples(folder / "dev_distractor.json.gz"), arguments.questions)
    if "distractor" in arguments.parts:
        score("distractor:", reasoner, examples, None)
    if {"pooled", "one-shot"} & set(arguments.parts):
        every = (each for path in sorted(folder.glob("*.json.gz")) for each in read_examples(path))
        titled = {passage.title: passage for each in [*every, *examples] for passage in each.question.passages}
        pooled = linked_in_memory(Collection.of(titled.values()))
        if "pooled" in arguments.parts:
            score(f"pooled, {len(pooled):,} paragraphs:", reasoner, examples, pooled)
        if "one-shot" in arguments.parts:
            one_shot(reasoner, examples, pooled)
    if "cost" in arguments.parts:
        cost(reasoner, examples[:40])
    if "everyday" in arguments.parts:
        everyday()


if __name__ == "__main__":
    main()
