import pyoxigraph
import pytest
import rdflib
from hypothesis import given, settings
from hypothesis import strategies as st

from kbqa.errors import StoreError
from kbqa.graph import excerpt
from kbqa.graph.embedded import EmbeddedGraph
from kbqa.graph.endpoint import EndpointGraph
from kbqa.graph.in_memory import RdflibGraph
from kbqa.graph.terms import Term
from kbqa.programs import language as lang
from kbqa.programs.execution import Executor
from kbqa.programs.sparql import compile_program
from kbqa.programs.syntax import check_program, format_program, parse_program
from kbqa.state import Question
from tests.programs.world import World, comparable, read_cell
from tests.servers import VIRTUOSO_ROW_CAP

worlds = st.builds(World, st.integers(0, 10**6), st.booleans(), st.booleans())


def examples(count):
    return settings(max_examples=count, derandomize=True, deadline=None, database=None)


def executor(graph, world):
    return Executor(graph, world.schema, lambda terms: [None] * len(terms))


def embedded(text):
    return EmbeddedGraph.from_quads(pyoxigraph.parse(text, pyoxigraph.RdfFormat.N_TRIPLES), None)


def assert_agrees(graph, world, program):
    assert_is_expected(*executor(graph, world).results([program]), world, program)


def assert_is_expected(result, world, program):
    found = comparable(map(read_cell, row) for row in result.rows)
    assert found == comparable(world.expected(program)), format_program(program, world.schema)


@examples(120)
@given(worlds)
def test_oxigraph_agrees_with_the_naive_evaluator(world):
    graph = embedded(world.ntriples())
    for _ in range(4):
        assert_agrees(graph, world, world.program())


@examples(25)
@given(worlds)
def test_rdflib_agrees_with_the_naive_evaluator(world):
    graph = RdflibGraph(rdflib.Graph().parse(data=world.ntriples(), format="nt"))
    for _ in range(3):
        assert_agrees(graph, world, world.program())


@examples(60)
@given(worlds)
def test_evidence_is_in_the_graph_and_comes_only_with_answers(world):
    program = lang.Follow(world.set(2), world.hop())
    answer = executor(embedded(world.ntriples()), world).answer(Question(""), program)
    triples = {tuple(value.term for value in fact) for fact in answer.evidence}
    assert triples <= world.facts
    assert bool(triples) == bool(answer.values)


def test_evidence_through_a_hub_is_whole_paths_and_does_not_multiply():
    world = World(0)
    hub, knows, size = world.nodes[0], world.base + "knows", world.base + "size"
    text = "".join(f"<urn:x:{n}> <{knows}> <{hub.value}> .\n" for n in range(20_000)) + f'<urn:x:7> <{size}> "1" .'
    program = parse_program(f"<{hub.value}>.follow(^knows/knows/^knows/size)", world.schema)
    # Walking every path would give 100 rows that differ only in how they came back to the hub.
    evidence = executor(embedded(text), world).answer(Question(""), program).evidence
    assert len(evidence) <= 3
    assert [(fact.subject.value, fact.object.value) for fact in evidence[-2:]] == [
        ("urn:x:7", hub.value),
        ("urn:x:7", "1"),
    ]


def test_evidence_gives_each_answer_its_path_from_the_start():
    world = World(3)
    program = parse_program("all(city).follow(knows/^knows/knows/^knows)", world.schema)
    answer = executor(embedded(world.ntriples()), world).answer(Question(""), program)
    stated = "".join(" ".join(f"<{value.value}>" for value in fact) + " .\n" for fact in answer.evidence)
    assert len(answer.values) > 1
    assert executor(embedded(stated), world).answer(Question(""), program).values == answer.values


@examples(150)
@given(worlds)
def test_programs_are_well_typed_and_read_back(world):
    program = world.program()
    check_program(program, world.schema)
    assert parse_program(format_program(program, world.schema), world.schema) == program
    assert parse_program(format_program(program), world.schema) == program


@examples(60)
@given(st.text(st.characters(codec="utf-8")))
def test_any_text_stays_text(text):
    world = World(0)
    program = lang.Where(
        lang.Ends(lang.Hop(world.base + "name", True)), lang.Matches((lang.Hop(world.base + "name"),), text)
    )
    assert parse_program(format_program(program), world.schema) == program
    assert_agrees(embedded(world.ntriples()), world, program)


def test_a_single_fact_is_one_pattern():
    world = World(0)
    query = compile_program(lang.Follow(lang.Things((world.nodes[0],)), lang.Hop(world.base + "size")), world.schema)
    assert query == f"SELECT DISTINCT ?size WHERE {{\n  <{world.base}n0> <{world.base}size> ?size .\n}}\nLIMIT 10001"


ON_VIRTUOSO = [
    "{n0}.follow(likes/^knows/liked_by)",
    '{n2}.or(ends(^likes)).where(name contains "ADA")',
    "all(animal).where(price > 2 or not has(knows))",
    "all(animal).where(not sum(size) <= 0)",
    "all(city).where(count(^knows) >= 1).count()",
    'ends(^opened).where(opened < "March 1990")',
    "ends(^born).where(born = 1950..1990)",
    "ends(^born).minimum(born)",
    "ends(knows).largest(count(^knows))",
    "ends(^price).smallest(price, 2).follow(likes)",
    "ends(^size).where(size > all(animal).average(size))",
    "ends(^size).without(all(animal).largest(size))",
    "ends(likes).table(it, maximum(likes/born), sum(price)).descending(sum(price))",
    "all(animal).summary(count(), average(price))",
    "difference(all(animal).average(^knows[ends(^loves)]/size), {n2}.maximum(size))",
    "all(city).and(all(bird)).exists()",
    "{n2}.or({n4})",
    "all(city).largest(likes/size)",
    "all(animal).largest(price).minimum(price)",
    "ends(^loves).and({{{n0}, {n1}, {n4}}}).and({{{n2}, {n6}, {n3}}})",
    "{{{n3}, {n0}, {n5}}}.without(ends(^knows)).exists()",
    "difference(all(animal).count(^knows), {n4}.count(liked_by[{n0}]/^loves))",
]
CROWD = "".join(f"<urn:x:{n}> <urn:x:in> <urn:x:crowd> .\n" for n in range(VIRTUOSO_ROW_CAP + 200))


@pytest.fixture(scope="module")
def virtuoso(start_virtuoso, tmp_path_factory):
    worlds = [World(1), World(12, scale=6), World(2, hidden=True), World(110, twins=True), World(139), World(431)]
    path = tmp_path_factory.mktemp("worlds") / "worlds.nt"
    path.write_text("".join(world.ntriples() for world in worlds) + CROWD)
    return EndpointGraph(start_virtuoso(path)), worlds


@pytest.mark.parametrize("text", ON_VIRTUOSO)
def test_virtuoso_agrees_with_the_naive_evaluator(virtuoso, text):
    graph, worlds = virtuoso
    for world in worlds:
        written = text.format(**{f"n{index}": f"<{node.value}>" for index, node in enumerate(world.nodes)})
        program = parse_program(written, world.schema)
        assert_agrees(graph, world, program)
        answer = executor(graph, world).answer(Question(""), program)
        assert answer.to_json()["steps"][-1]["sparql"] == answer.sparql
        links = {tuple(value.term for value in fact) for fact in answer.evidence if fact.object.term.type == "uri"}
        assert links <= world.facts


def test_virtuoso_agrees_on_random_programs_in_one_batch(virtuoso):
    graph, worlds = virtuoso
    for world in [*worlds, World(110, twins=True, hidden=True)]:
        programs = [world.program() for _ in range(20)]
        for program, result in zip(programs, executor(graph, world).results(programs), strict=True):
            assert_is_expected(result, world, program)


def test_an_answer_goes_past_the_row_cap_or_says_that_it_is_cut(virtuoso, monkeypatch):
    run = executor(virtuoso[0], World(1))
    crowd = lang.Follow(lang.Things((Term("urn:x:crowd"),)), lang.Hop("urn:x:in", inverse=True))
    answer = run.answer(Question(""), crowd)
    assert (len(answer.values), answer.complete) == (VIRTUOSO_ROW_CAP + 200, True)
    monkeypatch.setattr(excerpt, "MAX_EXCERPT_FACTS", 1100)
    answer = run.answer(Question(""), crowd)
    assert (len(answer.values), answer.complete) == (VIRTUOSO_ROW_CAP, False)
    with pytest.raises(StoreError, match="index a dump"):
        run.answer(Question(""), lang.Aggregate(lang.Either(crowd, lang.Ends(crowd.hop)), lang.Measure((), "count")))


def test_programs_that_are_too_large_together_run_apart(virtuoso, monkeypatch):
    graph, worlds = virtuoso
    monkeypatch.setattr(excerpt, "MAX_EXCERPT_FACTS", 7)
    world = worlds[0]
    programs = [parse_program(f"ends(^{name}).or(ends(^{name}))", world.schema) for name in ("size", "name")]
    for program, result in zip(programs, executor(graph, world).results(programs), strict=True):
        assert_is_expected(result, world, program)


def test_a_huge_answer_is_cut_but_its_count_is_not():
    world = World(0)
    graph = embedded("".join(f"<{world.base}n0> <{world.base}knows> <urn:x:{n}> .\n" for n in range(10_050)))
    known = lang.Follow(lang.Things((world.nodes[0],)), lang.Hop(world.base + "knows"))
    listed, counted = executor(graph, world).results([known, lang.Aggregate(known, lang.Measure((), "count"))])
    assert (len(listed.rows), listed.complete) == (10_000, False)
    assert (counted.rows[0][0].value, counted.complete) == ("10050", True)
