"""Every failure that kbqa raises. A message says what failed and what to do; declining is not a failure."""

from os import PathLike


class KbqaError(Exception):
    """The root of all kbqa errors."""


class InputError(KbqaError):
    """A file, question or option that cannot be used."""

    def __init__(self, cause: str, path: str | PathLike[str] | None = None, line: int | None = None) -> None:
        self.cause, self.path, self.line = cause, path, line
        place = ", ".join(filter(None, [str(path or ""), f"line {line}" if line else ""]))
        super().__init__(f"{place}: {cause}" if place else cause)


class WorkspaceError(KbqaError):
    """A workspace that is missing, busy, damaged or of a newer format."""


class ModelError(KbqaError):
    """A model that cannot be fetched, loaded or trained."""


class ProgramError(KbqaError):
    """A program that cannot be parsed or is ill-typed."""


class PipelineError(KbqaError):
    """Stages that do not fit together."""


class StoreError(KbqaError):
    """A store or endpoint that failed to answer a query."""


class StoreTimeoutError(StoreError):
    """A store or endpoint that did not answer before the deadline."""
