"""A schema as JSON, and its overlap matrix as safetensors."""

from typing import Any

from safetensors.numpy import load, save
from scipy.sparse import csr_array

from kbqa.graph.schema import Class, Relation, Schema


def pack_schema(schema: Schema) -> tuple[dict[str, Any], bytes]:
    described = {
        "relations": [vars(relation) for relation in schema.relations],
        "classes": [vars(cls) for cls in schema.classes],
        "has_same_as": schema.has_same_as,
        "hidden_classes": schema.hidden_classes,
    }
    return described, save({part: getattr(schema.overlap, part) for part in ("data", "indices", "indptr")})


def unpack_schema(described: dict[str, Any], overlap: bytes) -> Schema:
    arrays = load(overlap)
    ports = len(arrays["indptr"]) - 1
    return Schema(
        tuple(Relation(**with_tuples(fields)) for fields in described["relations"]),
        tuple(Class(**with_tuples(fields)) for fields in described["classes"]),
        csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), shape=(ports, ports)),
        described["has_same_as"],
        tuple(described["hidden_classes"]),
    )


def with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    """A frozen dataclass's fields, after JSON has turned its tuples into lists."""
    return {name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()}
