"""Answers and evaluations, laid out for people."""

from collections.abc import Sequence
from textwrap import shorten

from rich import box
from rich.table import Table
from rich.text import Text

from kbqa.answer import Answer, Evidence, Fact, ResultTable, Sentence, Value
from kbqa.evaluation.answers import rows_of
from kbqa.evaluation.report import Evaluation, Outcome
from kbqa.pipelines.cli.terminal import one_line, output, printable

SHOWN_ROWS = 50
SHOWN_FACTS = 10
SHOWN_MISTAKES = 5
_INLINE_VALUES = 5
_SHOWN_CHARACTERS = 60

_STAGES = {
    "input": "the question could not be read",
    "link": "the thing asked about was not found",
    "search": "no reading fitted the question",
    "rank": "a wrong reading came first",
    "execute": "the query gave no usable result",
    "reason": "the text or picture was read wrongly",
}


def show_answer(answer: Answer, explain: bool = True) -> None:
    if answer.status == "answered":
        _show_result(answer)
        if explain:
            _show_explanation(answer)
    else:
        label = "Error" if answer.status == "error" else f"No answer ({answer.stage})" if answer.stage else "No answer"
        _line(Text(f"{label}: ", "bold red" if answer.status == "error" else "bold yellow"), answer.reason or "")
    if explain and answer.alternatives:
        _heading("Other readings")
        for other in answer.alternatives:
            _line(
                "  ",
                f"{other.reading}  → " if other.reading else "",
                _inline(other.values, other.complete),
                Text(f"  {other.confidence:.0%}", "dim"),
            )


def show_question(text: str) -> None:
    output.print()
    _line(Text("? ", "cyan"), one_line(text, "bold cyan"))


def show_evaluation(evaluation: Evaluation) -> None:
    table = Table("Best guess", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in ("Questions", "Exact match", "F1", "Hits@1"):
        table.add_column(heading, justify="right")
    parts = {"All": evaluation.overall, "Seen relations": evaluation.seen, "Unseen relations": evaluation.unseen}
    for name, scores in parts.items():
        if scores:
            table.add_row(name, f"{scores.questions:,}", *(f"{score:.1%}" for score in scores[1:]))
    output.print(table)
    if evaluation.metrics:
        _line("Official metrics: ", ", ".join(f"{name} {value:.1%}" for name, value in evaluation.metrics.items()))
    if evaluation.unscored:
        _line(f"{evaluation.unscored:,} more examples state no answer and were not scored.")
    _heading(f"At confidence {evaluation.min_confidence:.2f}")
    shares = {
        "of the questions are answered": evaluation.coverage,
        "of those answers are right": evaluation.precision,
        "of the right best guesses are given": evaluation.recall,
        "calibration error": evaluation.calibration_error,
    }
    for meaning, share in shares.items():
        if share is not None:
            _line(f"  {share:6.1%}  {meaning}")
    if evaluation.failures:
        _heading("Failures by stage")
        for stage, count in evaluation.failures.items():
            _line(f"  {count:6,}  {stage}", Text(f"  {_STAGES.get(stage, '')}", "dim"))
        _heading("Most confident mistakes")
        mistakes = sorted((each for each in evaluation.outcomes if not each.exact), key=lambda o: -o.answer.confidence)
        for outcome in mistakes[:SHOWN_MISTAKES]:
            _show_mistake(outcome)


def _show_mistake(outcome: Outcome) -> None:
    answer = outcome.answer
    given = [" ".join(str(cell or "") for cell in row) for row in rows_of(answer)]
    _line("  ", outcome.example.question.text)
    _line(Text("    expected ", "dim"), _inline([" ".join(row) for row in outcome.example.answers or ()]))
    _line(Text("    got      ", "dim"), answer.reason or _inline(given), Text(f"  {answer.confidence:.0%}", "dim"))


def _show_result(answer: Answer) -> None:
    if answer.table and answer.table.rows:
        _show_table(answer.table)
    elif answer.values:
        for value in answer.values[:SHOWN_ROWS]:
            _line(one_line(value.label, "bold"))
    else:
        _line(Text("Nothing matches.", "bold"))
    if (hidden := len(rows_of(answer)) - SHOWN_ROWS) > 0:
        _line(Text(f"… and {hidden:,} more; --json gives them all", "dim"))
    if answer.complete is False:
        _line(Text("Incomplete: there are more results than were fetched.", "yellow"))
    if answer.unreadable:
        _line(Text(f"{answer.unreadable:,} values were left out: they are not readable numbers or dates.", "yellow"))
    how = f" Read as: {answer.reading}" if answer.reading else f" Reasoner: {answer.reasoner}" * bool(answer.reasoner)
    _line(one_line(f"{answer.confidence:.0%} confident.{how}", "dim"))


def _show_table(result: ResultTable) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in result.columns:
        table.add_column(one_line(column), overflow="fold")
    for row in result.rows[:SHOWN_ROWS]:
        table.add_row(*(one_line(cell.label if cell else "") for cell in row))
    output.print(table)


def _show_explanation(answer: Answer) -> None:
    if len(answer.steps) > 1:
        _heading("Steps")
        for number, step in enumerate(answer.steps, 1):
            _line(f"  {number}. ", step.question, Text("  → ", "dim"), _inline(step.values, step.complete))
            if looked_at := [each.target for each in step.attention if isinstance(each.target, str)][:_INLINE_VALUES]:
                _line(one_line(f"     {' … '.join(shorten(words, _SHOWN_CHARACTERS) for words in looked_at)}", "dim"))
    if answer.evidence:
        _heading("Evidence")
        for evidence in answer.evidence[:SHOWN_FACTS]:
            _show_evidence(evidence)
        if (hidden := len(answer.evidence) - SHOWN_FACTS) > 0:
            _line(Text(f"  … and {hidden:,} more", "dim"))
    if answer.sparql:
        _heading("SPARQL")
        for line in printable(answer.sparql).splitlines():
            _line("  ", Text(line, "green"))


def _show_evidence(evidence: Evidence) -> None:
    if isinstance(evidence, Fact):
        _line("  ", evidence.subject.label, one_line(f" —{evidence.predicate.label}→ ", "dim"), evidence.object.label)
    elif isinstance(evidence, Sentence):
        _line("  ", evidence.text, one_line(f"  {evidence.title}", "dim"))
    else:
        left, top, right, bottom = evidence.box
        _line("  ", evidence.label, Text(f"  {(left + right) / 2:.0%} across, {(top + bottom) / 2:.0%} down", "dim"))


def _inline(values: Sequence[Value | str], complete: bool | None = True) -> str:
    shown = ", ".join(map(str, values[:_INLINE_VALUES])) or "nothing"
    if complete is False:
        return f"{shown} and more"
    return shown + (f" and {len(values) - _INLINE_VALUES:,} more" if len(values) > _INLINE_VALUES else "")


def _heading(text: str) -> None:
    output.print()
    _line(Text(text, "bold underline"))


def _line(*parts: str | Text) -> None:
    # The terminal wraps long lines itself, so a copied query has no added breaks.
    output.print(Text.assemble(*(one_line(part) if isinstance(part, str) else part for part in parts)), soft_wrap=True)
