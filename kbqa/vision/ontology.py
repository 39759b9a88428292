"""Everyday categories of objects and types of attributes."""


def attribute_type(word: str) -> str:
    return "attribute"
