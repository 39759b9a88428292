import pytest
import torch
from torch import nn

from kbqa.errors import ProgramError
from kbqa.programs.parsing.grammar import Grammar, Operator
from kbqa.programs.parsing.parser import Parser

OPERATORS = [
    Operator("all", (), "set"),
    Operator("keep", ("set",), "set", text=True),
    Operator("both", ("set", "set"), "set"),
    Operator("count", ("set",), "number"),
    Operator("more", ("number", "number"), "truth"),
]
GRAMMAR = Grammar(OPERATORS, ("number", "truth"), max_length=5)
EVERY_PROGRAM = {
    "count(all)",
    "count(keep(all))",
    "count(keep(keep(all)))",
    "count(keep(keep(keep(all))))",
    "count(both(all, all))",
    "count(both(keep(all), all))",
    "count(both(all, keep(all)))",
    "count(keep(both(all, all)))",
    "more(count(all), count(all))",
}


@pytest.fixture
def untrained():
    torch.manual_seed(0)
    mask = torch.arange(6) < torch.tensor([[6], [2], [4]])
    return Parser(GRAMMAR, 8, width=16).eval(), torch.randn(3, 6, 8), mask


def test_a_wide_beam_finds_exactly_the_well_typed_programs_within_the_bound(untrained):
    parser, states, mask = untrained
    for parses in parser.search(states, mask, beam=50):
        assert sorted(GRAMMAR.write(parse.program) for parse in parses) == sorted(EVERY_PROGRAM)
        scores = torch.tensor([parse.log_probability for parse in parses])
        assert scores.exp().sum() == pytest.approx(1, abs=1e-5)
        assert scores.tolist() == sorted(scores.tolist(), reverse=True)


def test_search_and_teacher_forcing_agree(untrained):
    parser, states, mask = untrained
    found = [(owner, parse) for owner, parses in enumerate(parser.search(states, mask, beam=3)) for parse in parses]
    scored = parser.score(states, mask, [parse.program for _, parse in found], [owner for owner, _ in found])
    assert len(found) == 9
    for row, (owner, parse) in enumerate(found):
        assert scored.log_probabilities[row].item() == pytest.approx(parse.log_probability, abs=1e-5)
        assert torch.allclose(scored.log_attention[row, : len(parse.program)].exp(), parse.attention, atol=1e-5)
        assert not parse.attention[:, ~mask[owner]].any()


def test_padding_and_batch_mates_change_nothing(untrained):
    parser, states, mask = untrained
    together, alone = parser.search(states, mask)[1], parser.search(states[1:2, :2], mask[1:2, :2])[0]
    assert [parse.program for parse in together] == [parse.program for parse in alone]
    assert together[0].log_probability == pytest.approx(alone[0].log_probability, abs=1e-5)


def test_it_learns_programs_and_where_to_point():
    torch.manual_seed(0)
    words, parser = nn.Embedding(4, 8), Parser(GRAMMAR, 8, width=16)
    questions, mask = torch.tensor([[0, 1, 0], [0, 0, 1], [2, 3, 2]]), torch.ones(3, 3, dtype=torch.bool)
    programs = [GRAMMAR.read(text)[0] for text in ["count(keep(all))"] * 2 + ["more(count(all), count(all))"]]
    optimizer = torch.optim.Adam([*words.parameters(), *parser.parameters()], 0.03)
    for _ in range(30):
        scored = parser.score(words(questions), mask, programs)
        optimizer.zero_grad()
        (-scored.log_probabilities.sum() - scored.log_attention[[0, 1], 1, [1, 2]].sum()).backward()
        optimizer.step()
    best = [parses[0] for parses in parser.search(words(questions), mask, beam=2)]
    assert [parse.program for parse in best] == programs
    assert [int(parse.attention[1].argmax()) for parse in best[:2]] == [1, 2]


def test_programs_go_to_text_and_back():
    text = 'count(both(keep("a \\"red\\" cube", all), all))'
    program, texts = GRAMMAR.read(text)
    assert program == ("count", "both", "keep", "all", "all")
    assert texts == [None, None, 'a "red" cube', None, None]
    assert GRAMMAR.inputs(program) == [(1,), (2, 4), (3,), (), ()]
    assert GRAMMAR.write(program, texts) == text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("count(count(all))", "column 7: count gives a number, where a set is needed"),
        ("all", "where a number or truth is needed"),
        ("count(some)", "no operator called some"),
        ("count(both(all))", "expected ','"),
        ("count(all) all", "expected the end"),
        ("count(" + "keep(" * 5000, "more than 5 operators"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_programs_are_refused(text, cause):
    with pytest.raises(ProgramError, match=cause):
        GRAMMAR.read(text)


def test_an_unfinished_program_is_not_scored(untrained):
    parser, states, mask = untrained
    with pytest.raises(ProgramError, match="ends where it needs a set"):
        parser.score(states, mask, [("count", "keep")], [0])


def test_a_grammar_with_a_dead_end_is_refused():
    with pytest.raises(ProgramError, match="gives a"):
        Grammar(OPERATORS[1:], ("number",), max_length=5)
