"""Linkers find what a question mentions in the graph."""
