"""The `kbqa` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import io
import sys
from collections.abc import Callable

import typer

from kbqa.errors import KbqaError
from kbqa.pipelines.cli import asking, embed, labelling, learning, serving, sqb
from kbqa.pipelines.cli.index import index

# Without a markup mode, help does not import Rich, which would double its time.
app = typer.Typer(
    help="Ask questions of a knowledge graph, documents or a picture. Start with `kbqa demo`.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_COMMANDS: dict[str, Callable[..., None]] = {
    "demo": asking.demo,
    "index": index,
    "ask": asking.ask,
    "run": asking.run,
    "train": learning.train,
    "eval": learning.evaluate,
    "label": labelling.label,
    "serve": serving.serve,
    "mcp": serving.mcp,
    "embed": embed.embed,
}
for name, command in _COMMANDS.items():
    app.command(name)(command)
app.add_typer(sqb.app, name="sqb")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"kbqa {version('kbqa')}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(False, "--version", help="Show the version.", callback=_show_version, is_eager=True),
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal that is not UTF-8 cannot show every label
    try:
        app(arguments, prog_name="kbqa")
    except (KbqaError, OSError) as error:
        from kbqa.pipelines.cli.terminal import show_error

        show_error(str(error))
        sys.exit(1)
