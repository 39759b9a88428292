"""A learned parser from questions to well-typed programs, for any table of operators. `grammar` needs no torch."""
