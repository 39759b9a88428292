"""Finds the program for a question: a grammar grounded in the schema, a beam, and a learned ranker."""
