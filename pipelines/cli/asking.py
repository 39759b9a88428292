"""`kbqa ask`, `kbqa run` and `kbqa demo`."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kbqa.answer import Answer
from kbqa.collector import collector_paused
from kbqa.errors import InputError, StoreError
from kbqa.pipelines.cli import options
from kbqa.reasoners import REASONERS, check_reasoner
from kbqa.state import Question

if TYPE_CHECKING:
    from kbqa.pipelines import Pipeline

FILE_BATCH = 256
_FILE_NAME = re.compile(r"[\w./\\~-]{1,200}\.\w{1,8}")


def ask(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="QUESTION", help="With no question, a prompt opens.")
    ] = None,
    workspace: options.WorkspaceOrDemo = None,
    graph: Annotated[
        list[str] | None,
        typer.Option(metavar="SOURCE", help="A file or endpoint to index for this run. Repeat it for more files."),
    ] = None,
    text: options.Text = None,
    image: options.Image = None,
    scene: options.Scene = None,
    reasoner: Annotated[
        str | None,
        typer.Option(metavar="NAME", help=f"One of {', '.join(REASONERS)}. Default: what suits the question."),
    ] = None,
    draw: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the picture with each step's attention, as a .png file.")
    ] = None,
    file: Annotated[
        Path | None,
        typer.Option("--file", metavar="FILE", help="Questions as JSON lines, a table or text. - reads JSON lines."),
    ] = None,
    as_json: options.AsJson = False,
    brief: options.Brief = False,
    min_confidence: options.MinConfidence = None,
    encoder: options.Encoder = None,
    language: options.Language = None,
    synonyms: options.Synonyms = None,
    exclude: options.Exclude = None,
    table: options.Table = None,
) -> None:
    """Answer a question, a file of them, or each one that you type.

    --encoder, --language, --synonyms, --exclude and --table go with --graph or --text. A workspace keeps its own.
    """
    from kbqa.datasets.examples import question_or_error, read_questions
    from kbqa.pipelines.cli import terminal

    settings = {"encoder": encoder, "language": language, "synonyms": synonyms, "exclude": exclude, "table": table}
    if graph and workspace:
        raise InputError("use either --graph or --workspace. `kbqa index` puts a graph in a workspace")
    if (workspace or not (graph or text)) and (
        given := next((name for name, value in settings.items() if value), None)
    ):
        raise InputError(f"--{given} goes with --graph. For a workspace, give it to `kbqa index`")
    if (image and scene) or ((image or scene) and (graph or text)):
        raise InputError("a question is about one picture, or about graphs and documents; give one of those")
    if draw and not (words and (image or scene)):
        raise InputError("--draw needs a question, and --image or --scene")
    if draw and image and draw.resolve() == image.resolve():
        raise InputError("is the picture itself; name another file to draw in", draw)
    if words and file:
        raise InputError("give either a question or --file")
    if words and _FILE_NAME.fullmatch(words[0]) and Path(words[0]).is_file():
        raise InputError("is a file, not a question. Give a graph with --graph, or questions with --file", words[0])
    if words and isinstance(refused := question_or_error(" ".join(words)), Answer):
        if as_json:
            terminal.show_json(refused.to_json())
        raise InputError(refused.reason or "")
    # A file that cannot be read is refused before the model loads.
    path = Path("/dev/stdin") if str(file) == "-" else file
    listed = list(read_questions(path, language or language_of(workspace))) if path else []
    if file and not listed:
        raise InputError("holds no questions", file)
    context = _context(text if workspace else None, image, scene, reasoner)
    asked = [line for line in listed if isinstance(line, Question)]
    own_context = bool(image or scene or (asked and all(line.has_context for line in asked)))
    with closing(open_pipeline(workspace, graph, text, not own_context, **settings)) as pipeline:
        session = _Session(pipeline, min_confidence, as_json, not brief, context)
        if words:
            (answer,) = session.answer([Question(" ".join(words))])
            if answer.status == "error":
                raise typer.Exit(1)
            if draw:
                from kbqa.vision.drawing import draw as draw_answer

                draw_answer(answer, image, draw)
        elif file:
            session.answer_all(listed)
        else:
            session.prompt()


def run(
    program: Annotated[str, typer.Argument(metavar="PROGRAM", help="The program's text, its file, or - for stdin.")],
    workspace: options.WorkspaceOrDemo = None,
    as_json: options.AsJson = False,
    brief: options.Brief = False,
) -> None:
    """Run a hand-written program."""
    from kbqa.textfiles import read_text

    if program == "-" or _FILE_NAME.fullmatch(program) or os.path.isfile(program):  # noqa: PTH113, it may be long
        program = read_text("/dev/stdin" if program == "-" else program)
    with closing(open_pipeline(workspace)) as pipeline:
        _Session(pipeline, None, as_json, explain=not brief).show([pipeline.run(program)])


def demo() -> None:
    """Answer a few questions about the graph that ships with kbqa."""
    from kbqa.demo import DEMO_QUESTIONS
    from kbqa.pipelines.cli import terminal

    with closing(open_pipeline(None)) as pipeline:
        _Session(pipeline, None, as_json=False, explain=True).answer_all([Question(text) for text in DEMO_QUESTIONS])
    terminal.show_note("\nAsk your own with `kbqa ask`, or of your own graph with `kbqa ask --graph FILE`.")


def _context(text: list[Path] | None, image: Path | None, scene: Path | None, reasoner: str | None) -> dict[str, Any]:
    """Read now, so that a bad file is refused before a model loads."""
    from kbqa.datasets.contexts import context_of

    context = context_of({"image": image, "scene": scene, "reasoner": reasoner}, Path())
    if reasoner:
        check_reasoner(context["reasoner"])
    if image:
        from kbqa.vision.images import open_image

        open_image(image)
    if text:
        from kbqa.text.documents import read_documents
        from kbqa.text.markdown import sections_of

        context["passages"] = [section for document in read_documents(text) for section in sections_of(document)]
    return context


def open_pipeline(
    workspace: Path | None,
    graph: list[str] | None = None,
    text: list[Path] | None = None,
    needs_source: bool = True,
    **settings: Any,
) -> Pipeline:
    """With no source, the demo graph's; or, if every question brings its own context, a pipeline without one."""
    from kbqa.pipelines.cli import terminal

    with terminal.working("Indexing" if graph or text else "Loading"), collector_paused():
        from kbqa.pipelines import Pipeline

        if workspace:
            return Pipeline.load(workspace)
        if graph or text:
            return Pipeline.from_graph(options.one_source(graph or []), text=text, **settings)
        return Pipeline.demo() if needs_source else Pipeline()


def language_of(workspace: Path | None) -> str:
    from kbqa.workspace import Settings, Workspace

    if workspace is None:
        return Settings().language
    with Workspace.open(workspace) as opened:
        return opened.settings.language


@dataclass
class _Session:
    pipeline: Pipeline
    min_confidence: float | None
    as_json: bool
    explain: bool
    context: dict[str, Any] = field(default_factory=dict)

    def answer(self, lines: Sequence[Question | Answer], headed: bool = False) -> list[Answer]:
        """Show an answer for each line, in order. A line that could not be read is its own answer."""
        from kbqa.pipelines.cli import terminal

        with terminal.working():
            questions = [line for line in lines if isinstance(line, Question)]
            answers = iter(self.pipeline.ask_many(questions, self.min_confidence, **self.context))
        shown = [line if isinstance(line, Answer) else next(answers) for line in lines]
        self.show(shown, headed)
        return shown

    def answer_all(self, lines: Sequence[Question | Answer]) -> None:
        from kbqa.pipelines.cli import terminal

        for start in range(0, len(lines), FILE_BATCH):
            self.answer(lines[start : start + FILE_BATCH], headed=True)
        if bad := sum(isinstance(line, Answer) for line in lines):
            terminal.show_note(f"{bad:,} of {len(lines):,} lines could not be asked; their answers say why.")

    def prompt(self) -> None:
        from kbqa.datasets.examples import question_or_error
        from kbqa.pipelines.cli import terminal

        watched = sys.stdin.isatty()
        if watched:
            about_graph = self.context.keys() <= {"reasoner"}
            suggested = self.pipeline.workspace.report.examples if about_graph else ()
            examples = "".join(f"\n  {question}" for question in suggested)
            terminal.show_note(f"Type a question, or press Ctrl-D to leave.{examples and ' Try:'}{examples}")
        for text in _typed_lines("\n? " if watched and not self.as_json else ""):
            try:
                self.answer([question_or_error(text)], headed=not watched)
            except StoreError as error:
                if not watched:
                    raise
                terminal.show_error(str(error))

    def show(self, answers: Sequence[Answer], headed: bool = False) -> None:
        from kbqa.pipelines.cli import terminal

        if self.as_json:
            terminal.show_json(*(answer.to_json(self.explain) for answer in answers))
            return
        from kbqa.pipelines.cli import views

        for answer in answers:
            if headed:
                views.show_question(answer.question)
            views.show_answer(answer, self.explain)


def _typed_lines(prompt: str) -> Iterator[str]:
    if prompt:
        with suppress(ImportError):
            import readline  # noqa: F401, as importing it gives input() editing and history
    with suppress(EOFError):
        while (text := input(prompt).strip()).lower() not in ("exit", "quit"):
            if text:
                yield text
