"""Linkers find the nodes and text values that a question mentions."""

from kbqa.linkers.name_linker import NameLinker

__all__ = ["NameLinker"]
