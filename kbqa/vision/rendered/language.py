"""The programs that questions about rendered scenes become."""

from kbqa.programs.parsing.grammar import Grammar, Operator

ATTRIBUTES = ("size", "color", "material", "shape")  # in the order that English puts them
RELATIONS = ("left", "right", "front", "behind")
UNCLEAR = "unclear"  # the whole program of a question that no other can express

GRAMMAR = Grammar(
    [
        Operator("scene", (), "set"),
        Operator("filter", ("set",), "set", text=True),
        Operator("exclude", ("set",), "set", text=True),
        Operator("unique", ("set",), "object"),
        Operator("relate", ("object",), "set", text=True),
        Operator("same", ("attribute", "object"), "set"),
        Operator("intersect", ("set", "set"), "set"),
        Operator("union", ("set", "set"), "set"),
        Operator("count", ("set",), "number"),
        Operator("exist", ("set",), "truth"),
        Operator("member", ("object", "set"), "truth"),
        Operator("query", ("attribute", "object"), "value"),
        Operator("match", ("attribute", "object", "object"), "truth"),
        *(Operator(name, ("number", "number"), "truth") for name in ("more", "fewer", "equal")),
        *(Operator(name, (), "attribute") for name in ATTRIBUTES),
        Operator(UNCLEAR, (), "nothing"),
    ],
    answers=("number", "truth", "value", "nothing"),
    max_length=24,
)
