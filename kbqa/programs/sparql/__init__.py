"""Compiles a program to one stand-alone SPARQL 1.1 query."""

from kbqa.programs.sparql.queries import MAX_ROWS, compile_program

__all__ = ["MAX_ROWS", "compile_program"]
