"""Libraries that only some users install."""

from importlib.util import find_spec

from kbqa.errors import KbqaError


def require(extra: str, *modules: str) -> None:
    """Raise an error that gives the install command, unless these modules of an extra can be imported."""
    if missing := [module for module in modules if find_spec(module) is None]:
        raise KbqaError(f"{', '.join(missing)} not installed. Run: pip install 'kbqa[{extra}]'")
