"""Typed programs: the language, its compiler, and the search that finds one for a question."""
