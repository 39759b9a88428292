"""Reading an endpoint's reply, and judging whether it is whole."""

import json
import re
from typing import Any

from kbqa.errors import StoreError, StoreTimeoutError
from kbqa.graph.conversion import XSD_STRING, boolean_result
from kbqa.graph.protocol import Result
from kbqa.graph.remote.transport import Reply, Transport
from kbqa.graph.terms import Term
from kbqa.graph.vocabulary import XSD

# These never end a result early without a header or a broken body to show it. GraphDB, for one, can.
_CANDID_SERVERS = re.compile("virtuoso|oxigraph|fuseki", re.IGNORECASE)
_OWN_LIMIT = re.compile(r"\bLIMIT\s+(\d+)(\s+OFFSET\s+\d+)?\s*$", re.IGNORECASE)
_BOOLEAN = XSD + "boolean"


def read_reply(reply: Reply, sparql: str, transport: Transport) -> Result:
    headers = reply.headers
    if reply.status == 206 or headers.get("X-SQL-State") == "S1TAT" or "X-SPARQL-Anytime" in headers:
        # Unlike rows under a cap, these can be wrong: they were counted, sorted and filtered over part of the data.
        raise StoreTimeoutError(f"{transport.name} ran out of time and sent a partial result")
    whole = True if _CANDID_SERVERS.search(headers.get("Server", "")) else None
    try:
        document = json.loads(reply.body)
        if "boolean" in document:
            answer = {"true": True, "false": False}[str(document["boolean"]).lower()]
            return boolean_result(answer, answer or whole)
        columns = tuple(document["head"]["vars"])
        rows = [tuple([_to_term(row.get(name)) for name in columns]) for row in document["results"]["bindings"]]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        if reply.body.lstrip().startswith(b"{"):
            raise StoreError(f"{transport.name} sent a result that is cut short or malformed") from None
        kind, excerpt = headers.get_content_type(), transport.excerpt(reply.body)
        raise StoreError(f"{transport.name} sent {kind}, not SPARQL results; is the URL right? {excerpt}") from None
    if columns == ("__ASK_RETVAL",):  # how older Virtuosos answer ASK
        return boolean_result(any(term and term.value in ("1", "true") for (term,) in rows), whole)
    return Result(columns, rows, False if _is_capped(reply, sparql, len(rows)) else whole)


def _is_capped(reply: Reply, sparql: str, rows: int) -> bool:
    cap = reply.headers.get("X-SPARQL-MaxRows")
    if cap is None:
        return False
    limit = _OWN_LIMIT.search(sparql)
    return not (limit and int(limit[1]) <= rows)


def _to_term(cell: dict[str, Any] | None) -> Term | None:
    if cell is None:
        return None
    kind, value = cell["type"], cell["value"]
    if kind == "triple":
        return Term(json.dumps(value, ensure_ascii=False), "literal")
    if not isinstance(value, str):
        raise TypeError(value)
    if kind in ("uri", "bnode"):
        return Term(value, kind)
    if language := cell.get("xml:lang"):
        return Term(value, "literal", None, language.lower())
    datatype = cell.get("datatype")
    if datatype == _BOOLEAN:
        value = {"1": "true", "0": "false"}.get(value, value)
    return Term(value, "literal", None if datatype == XSD_STRING else datatype)
