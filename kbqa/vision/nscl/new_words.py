"""Words that examples use and the learner does not know: which are concepts, and what those mean."""

from __future__ import annotations

import copy
import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from random import Random

import numpy as np
import torch
from torch import Tensor

from kbqa.answer import Answer
from kbqa.scoring.training import Objective, TrainingSettings, train
from kbqa.state import Example, Question
from kbqa.vision.nscl.concept_training import answer_loss
from kbqa.vision.nscl.executor import TRUTHS
from kbqa.vision.nscl.learner import Job, Learner, execute_jobs, readable
from kbqa.vision.nscl.parsing import FILLER
from kbqa.vision.rendered.grading import gold_answer, is_right
from kbqa.vision.rendered.language import RELATIONS
from kbqa.vision.rendered.lessons import picture_of, some_of
from kbqa.vision.rendered.lexicon import ADJECTIVES, PLURAL, SINGULAR, Lexicon, words_of
from kbqa.vision.scene import SceneGraph

Answerer = Callable[[Sequence[Question]], list[Answer]]
NewWords = dict[str, list[Example]]  # with the examples that use each

LEAST_EXAMPLES = 3  # of a new word
MOST_NEW_WORDS = 500
LEAST_RIGHT = 0.75  # the share of its examples that must come out right for a word to count as learnt
_MOST_EXAMPLES = 300  # of one word, that are learnt from and judged on
_PROBES = 24  # examples that decide whether a word is a concept
_STEPS, _BATCH = 100, 48
_EXPLAINED = 0.85  # the share of examples that objects' values must account for, or their looks are tried
_PLENTY, _FOLDS = 30, 5  # a concept with fewer examples is cross-validated
_SPARSITY = 1.5  # a category is taken to depend on few values


def admit_words(learner: Learner, answer: Answerer, examples: Sequence[Example]) -> NewWords:
    """Makes room for the new words, untrained. Words that scenes state need no more than a place in the lexicon."""
    for scene in {id(each.question.scene): each.question.scene for each in examples if each.question.scene}.values():
        if isinstance(scene.get("objects"), list):
            learner.lexicon = learner.setting_of(SceneGraph.of(scene)).lexicon
    uses, values = _unknown_words(learner, examples)
    admitted: NewWords = {}
    # Shortest first, so that a noun is known by the time its plural comes.
    for word in sorted(sorted(uses, key=lambda word: -len(uses[word]))[:MOST_NEW_WORDS], key=len):
        if (base := learner.lexicon.base(word)) in admitted:
            admitted[base] += uses[word]
        elif len(uses[word]) + len(uses.get(f"{word}s", ())) >= LEAST_EXAMPLES:
            admitted[_admit(learner, answer, word, uses[word], word in values)] = uses[word]
    learner.doubtful -= admitted.keys()
    return {word: some_of(used, _MOST_EXAMPLES, Random(0)) for word, used in admitted.items()}


def _unknown_words(learner: Learner, examples: Sequence[Example]) -> tuple[NewWords, set[str]]:
    """Also those of them that answer a question about a picture."""
    uses: NewWords = defaultdict(list)
    values, seen = set(), {*learner.concepts.names, *RELATIONS}
    for example in examples:
        reading, gold = learner.lexicon.read(example.question.text), gold_answer(example) or "0"
        concepts = {concept for mention in reading.mentions for concept in mention.concepts}
        words = (set(reading.tokens) - learner.parser.vocabulary.keys()) | {
            *reading.tokens,
            *concepts,
        } & learner.doubtful
        if picture_of(example.question):
            words |= concepts - seen
            if gold not in TRUTHS and gold.isalpha() and gold not in seen - learner.doubtful:
                words.add(gold)
                values.add(gold)
        for word in sorted(words):
            uses[word].append(example)
    return uses, values


def _admit(learner: Learner, answer: Answerer, word: str, examples: Sequence[Example], is_value: bool) -> str:
    """Gives the word as it is kept, which for a noun is its singular."""
    if word in learner.parser.vocabulary or word in learner.concepts.names:
        return word
    if word not in learner.lexicon:
        lexicon, probes = _as_concept(learner.lexicon, word, examples), examples[:_PROBES]
        if not is_value and (not _parses(learner, lexicon, probes) or _is_idle(learner, answer, word, probes)):
            learner.parser = learner.parser.extended([word])
            return word
        learner.lexicon = lexicon
    word = learner.lexicon.base(word)
    learner.concepts = learner.concepts.extended([word] * is_value, [word] * (not is_value))
    return word


def _as_concept(lexicon: Lexicon, word: str, examples: Sequence[Example]) -> Lexicon:
    """A noun ends a phrase. An adjective comes before a noun, or alone after a verb or a whole phrase."""
    votes = 0
    for example in examples:
        tokens = ("", *lexicon.read(example.question.text).tokens, "")
        if word in tokens:
            before, after = tokens[tokens.index(word) - 1], tokens[tokens.index(word) + 1]
            qualifies = after in (ADJECTIVES, SINGULAR, PLURAL) or before in ("is", "are", "not", SINGULAR, PLURAL)
            votes += -1 if qualifies else 1
        else:
            votes += 1 if "shape" in tokens else -1  # it is the answer
    if votes <= 0:
        return lexicon.extended(adjectives=[word])
    ending = "es" if word.endswith(("xes", "ches", "shes", "sses")) else "" if word.endswith(("ss", "us")) else "s"
    return lexicon.extended(nouns=[word.removesuffix(ending)])


def _parses(learner: Learner, lexicon: Lexicon, examples: Sequence[Example]) -> bool:
    known = learner.parser.vocabulary
    questions = [tuple(t if t in known else FILLER for t in lexicon.read(e.question.text).tokens) for e in examples]
    sure = [math.exp(found[0].log_probability) for found in learner.parser.parse(questions) if found]
    return sum(sure) > len(questions) / 2


def _is_idle(learner: Learner, answer: Answerer, word: str, examples: Sequence[Example]) -> bool:
    """Whether every answer is right without the word."""
    texts = [" ".join(w for w in words_of(each.question.text) if learner.lexicon.base(w) != word) for each in examples]
    answers = answer([replace(each.question, text=text) for each, text in zip(examples, texts, strict=True)])
    return all(map(is_right, examples, answers))


def fit_new_concepts(learner: Learner, words: NewWords) -> None:
    """Changes only their own embeddings. A category turns to objects' looks only if their values do not explain it."""
    new = [word for word in words if word in learner.concepts.names]
    read = readable(learner, list({id(each): each for word in new for each in words[word]}.values()))
    parses = learner.parser.parse([each.reading.tokens for each in read])
    lessons = [
        (Job(example.question, setting, reading, found[0]), gold_answer(example) or "")
        for (example, setting, reading), found in zip(read, parses, strict=True)
        if found
    ]
    if not lessons:
        return
    untrained = copy.deepcopy(learner.concepts)
    _fit_rows(learner, lessons, new, False, _STEPS)
    if with_looks := statistics.fmean(_marks(learner, lessons)) < _EXPLAINED:
        _fit_rows(learner, lessons, new, True, _STEPS)
    uses = [{word for mention in job.reading.mentions for word in mention.concepts} | {gold} for job, gold in lessons]
    rare = [word for word in new if sum(word in each for each in uses) < _PLENTY]
    learner.trust = {word: trust for word, trust in learner.trust.items() if word not in new}
    if rare:
        # A few examples are explained by many meanings, so what counts is how well each is foretold by the others.
        marks = [False] * len(lessons)
        for fold in range(min(_FOLDS, len(lessons))):
            trial = replace(learner, concepts=copy.deepcopy(untrained))
            if others := [lesson for number, lesson in enumerate(lessons) if number % _FOLDS != fold]:
                _fit_rows(trial, others, new, with_looks, _STEPS // 2)
            marks[fold::_FOLDS] = _marks(trial, lessons[fold::_FOLDS])
        for word in rare:
            own = [mark for mark, each in zip(marks, uses, strict=True) if word in each]
            learner.trust[word] = sum(own) / (len(own) + 1)


@torch.no_grad()
def _marks(learner: Learner, lessons: Sequence[tuple[Job, str]]) -> list[bool]:
    outcome, names = execute_jobs(_renewed(learner, lessons)), [job.setting.names for job, _ in lessons]
    return (outcome.likelihoods([gold for _, gold in lessons], names) > 0.5).tolist()


def _renewed(learner: Learner, lessons: Sequence[tuple[Job, str]]) -> list[Job]:
    """With their worlds worked out again, by the concepts as they now are."""
    sources = {id(job.setting): job.setting.source for job, _ in lessons}
    settings = {key: learner.setting_of(source) for key, source in sources.items()}
    return [job._replace(setting=settings[id(job.setting)]) for job, _ in lessons]


def _fit_rows(
    learner: Learner, lessons: Sequence[tuple[Job, str]], new: Sequence[str], with_looks: bool, steps: int
) -> None:
    concepts = learner.concepts
    values, categories = ([name not in new for name in names] for names in (concepts.values, concepts.categories))
    tables = [(each, values, 0.03) for each in (concepts.embeddings, concepts.belongings, concepts.margins)]
    tables += [(concepts.by_values, categories, 0.04), (concepts.by_default, categories, 0.04)]
    tables += [(concepts.by_looks, categories, 0.3)] * with_looks
    kept = [(table, rows, table.detach()[rows]) for table, rows, _ in tables if len(table)]

    def loss(batch: Tensor) -> Tensor:
        chosen = [lessons[number] for number in batch.tolist()]
        jobs = _renewed(learner, chosen)
        fit = answer_loss(execute_jobs(jobs), [gold for _, gold in chosen], [job.setting.names for job in jobs])
        return fit + (_SPARSITY * concepts.by_values.abs().sum() + concepts.by_looks.square().sum() / 200) / len(
            lessons
        )

    def restore() -> None:
        for table, rows, old in kept:
            table[rows] = old

    def batches(random: np.random.Generator) -> list[np.ndarray]:
        return [random.permutation(len(lessons))[:_BATCH] for _ in range(steps)]

    optimizer = torch.optim.Adam([{"params": [table], "lr": rate} for table, _, rate in tables], betas=(0.8, 0.95))
    settings = TrainingSettings(1, decay=True, mixed_precision=False, description="New concepts")
    train(concepts, [Objective(loss, optimizer, restore)], batches, settings)


def judge_words(learner: Learner, answer: Answerer, words: NewWords) -> dict[str, float]:
    """The share of each word's examples that come out right. Words that fall short are unknown from now on."""
    shares = {
        word: sum(map(is_right, used, answer([each.question for each in used]))) / len(used)
        for word, used in words.items()
    }
    learner.doubtful |= {word for word, share in shares.items() if share < LEAST_RIGHT}
    return shares
