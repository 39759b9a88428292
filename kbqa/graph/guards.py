"""Checks that keep RDF files from reaching outside themselves or exhausting the parser."""

import re
from pathlib import Path
from typing import Any
from xml.parsers import expat

from kbqa.errors import InputError
from kbqa.textfiles import open_bytes, read_json

MAX_ENTITY_CHARACTERS = 2048  # real entities abbreviate a namespace
MAX_DOCTYPE_BYTES = 1 << 20
MAX_NESTING = 128

_NESTED = (dict, list)
_BLOCK_BYTES = 1 << 20
_CLOSINGS = re.compile(rb"(?:\)>>\s*)+")
_ENTITY = re.compile(rb"""<\s*!ENTITY\s*%?\s*(\S+)\s+(?:"([^"]*)"|'([^']*)')?""")


def check_triple_terms(path: Path) -> None:
    """Refuse Turtle and its kin where triple terms nest so deep that they would overflow the parser's stack.

    They nest only as objects, so a deep one ends in a run of `)>>` that only spaces and comments can break up.
    Counting those needs no parser, and text in strings or comments can add to the count but never hide a run.
    """
    run = lines_before = 0
    with open_bytes(path) as stream:
        while block := stream.read(_BLOCK_BYTES) + stream.readline():
            for number, line in enumerate(block.splitlines() if run or b")>>" in block else (), lines_before + 1):
                if line.lstrip()[:1] not in b"#)":
                    run = 0
                run += max((closings.count(b")") for closings in _CLOSINGS.findall(line)), default=0)
                if run > MAX_NESTING:
                    raise InputError(f"triple terms are nested more than {MAX_NESTING} deep", path, number)
            lines_before += block.count(b"\n")


def check_xml(path: Path) -> None:
    """Refuse XML that is ill-formed or too deep, or whose entities are external or expand without bound."""
    parser = expat.ParserCreate()
    depth = 0

    def enter(*_: object) -> None:
        nonlocal depth
        depth += 1
        if depth > MAX_NESTING:
            raise InputError(f"elements are nested more than {MAX_NESTING} deep", path, parser.CurrentLineNumber)

    def leave(_: str) -> None:
        nonlocal depth
        depth -= 1

    def check_doctype() -> None:
        if parser.CurrentByteIndex >= MAX_DOCTYPE_BYTES:
            raise InputError(f"the DOCTYPE is longer than {MAX_DOCTYPE_BYTES:,} bytes", path)
        _check_entities(head[: parser.CurrentByteIndex], path)

    parser.StartElementHandler, parser.EndElementHandler = enter, leave
    parser.EndDoctypeDeclHandler = check_doctype
    with open_bytes(path) as stream:
        head = stream.read(MAX_DOCTYPE_BYTES)
        try:
            parser.Parse(head)
            parser.ParseFile(stream)
        except expat.ExpatError as error:
            raise InputError(f"not valid XML: {expat.ErrorString(error.code)}", path, error.lineno) from None
        except (ValueError, LookupError):
            raise InputError("its encoding cannot be read; save the file as UTF-8", path, 1) from None


def _check_entities(doctype: bytes, path: Path) -> None:
    # Read from the text, since the RDF parser also honours declarations that expat skips: repeated or commented ones.
    sizes: dict[bytes, int] = {}
    for match in _ENTITY.finditer(doctype):
        name, value = match[1], match[2] if match[3] is None else match[3]
        entity, line = f"the XML entity {name.decode(errors='replace')!r}", doctype.count(b"\n", 0, match.start()) + 1
        if value is None:
            raise InputError(f"{entity} names another file, which is never read; write its text in place", path, line)
        sizes[name] = len(value) + sum(sizes.get(used, 0) for used in re.findall(rb"&([^;&]+);", value))
        if sizes[name] > MAX_ENTITY_CHARACTERS:
            raise InputError(f"{entity} expands to more than {MAX_ENTITY_CHARACTERS:,} characters", path, line)


def check_json_ld(path: Path) -> None:
    """Refuse JSON that is too deep, needs a remote context, or is not JSON-LD and would load as nothing."""
    level: list[Any] = [read_json(path)]
    is_linked_data = not level[0]
    for _ in range(MAX_NESTING):
        objects = [value for value in level if isinstance(value, dict)]
        for value in objects:
            _check_context(value.get("@context", value.get("@import")), path)
            if isinstance(iri := value.get("@id"), str) and re.search(r'[\s<>"{}|^`\\]', iri):
                # The JSON-LD algorithm would drop this node's facts without a word.
                raise InputError(f"the @id {iri!r} is not an IRI; percent-encode it, as in a%20b", path)
            is_linked_data = is_linked_data or any(key.startswith("@") or "://" in key for key in value)
        children = (value.values() if isinstance(value, dict) else value for value in level if type(value) in _NESTED)
        level = [child for values in children for child in values if type(child) in _NESTED]
        if not level:
            break
    else:
        raise InputError(f"the JSON is nested more than {MAX_NESTING} deep", path)
    if not is_linked_data:
        raise InputError('this is JSON but not JSON-LD: add an "@context", or save the records as a CSV table', path)


def _check_context(context: object, path: Path) -> None:
    for entry in context if isinstance(context, list) else [context]:
        if isinstance(entry, str):
            raise InputError(
                f'the remote context {entry!r} is never fetched; put its content in the file\'s "@context" '
                '(for a plain vocabulary, {"@vocab": "https://schema.org/"} is enough)',
                path,
            )
