import re
from dataclasses import fields, is_dataclass

import pyoxigraph
import pytest

from kbqa.datasets.generated import english, generate_world
from kbqa.datasets.generated.grammar import Dice, Unsuitable
from kbqa.datasets.generated.meanings import Group, Related, Sharing
from kbqa.datasets.generated.ontology import domains
from kbqa.datasets.generated.surface import typed
from kbqa.datasets.generated.translating import Translator
from kbqa.programs import language as lang
from kbqa.programs.execution import Executor
from kbqa.programs.quantities import find_quantities
from kbqa.programs.typing import check_program
from kbqa.workspace import Workspace


@pytest.fixture(scope="module")
def questions():
    return [question for seed in range(len(domains())) for question in generate_world(seed).questions(60, seed)]


def parts(program):
    yield program
    children = [getattr(program, field.name) for field in fields(program)] if is_dataclass(program) else program
    for child in children if isinstance(children, list | tuple) else ():
        yield from parts(child)


def run(world, programs, folder):
    path = folder / "graph.nq"
    pyoxigraph.serialize(world.quads, path, pyoxigraph.RdfFormat.N_QUADS)
    with Workspace.build(path) as workspace:
        for program in programs:
            check_program(program, workspace.schema)
        return Executor(workspace.graph, workspace.schema, None).results(programs)


def test_a_seed_fixes_the_graph_and_its_questions():
    first, second = generate_world(7), generate_world(7)
    assert first.quads == second.quads
    assert first.questions(50, 1) == second.questions(50, 1) != second.questions(50, 2)


def test_no_markup_is_left_and_spans_are_whole_words(questions):
    for question in questions:
        assert not re.search(r"[\[\]{}|$#~^!]|\?\w", question.text), question.text
        for start, end in question.content:
            assert question.text[start:end] == question.text[start:end].strip() != "", question.text


def test_about_an_eighth_is_unanswerable(questions):
    assert 0.09 < sum(question.program is None for question in questions) / len(questions) < 0.15


def test_operands_read_back_from_the_text(questions):
    checked = 0
    for question in questions:
        for part in parts(question.program):
            if isinstance(part, lang.Quantity):
                checked += 1
                assert part in [mention.quantity for mention in find_quantities(question.text)], question.text
    assert checked > 200


@pytest.mark.parametrize("seed", range(0, 48, 6))
def test_programs_are_well_typed_and_most_find_something(seed, tmp_path):
    world = generate_world(seed)
    programs = [question.program for question in world.questions(60, seed) if question.program]
    assert sum(bool(result.rows) for result in run(world, programs, tmp_path)) > 0.85 * len(programs)


@pytest.mark.parametrize("seed", range(1, 49, 6))
def test_every_style_of_graph_holds_the_facts_that_were_invented(seed, tmp_path):
    world = generate_world(seed)
    expected = {}
    for kind, entities in world.population.entities.items():
        topic = entities[2]
        for role in (role for role in kind.roles if role in world.layout.paths):
            related = topic.related[role]
            peers = {peer for shared in related for peer in shared.related[role.reverse]} - {topic}
            for group, members in (
                (Group(role.target, conditions=[Related(role.reverse, Group(kind, named=(topic,)))]), related),
                (Group(kind, conditions=[Sharing(role, topic)]), peers),
            ):
                group.kind_said = True
                try:
                    program = Translator(world.layout, "").members(group)
                except Unsuitable:
                    continue
                expected[program] = {world.layout.iris[member] for member in members}
    found = [{row[0].value for row in result.rows} for result in run(world, list(expected), tmp_path)]
    assert any(found)
    assert found == list(expected.values())


def test_content_spans_cover_the_marked_words():
    text, spans = typed("who [wrote] [Silent Harbor]?", Dice(0))
    assert [text[start:end].lower() for start, end in spans] == ["wrote", "silent harbor"]


def test_inflection():
    assert english.plural("place of birth") == "places of birth"
    assert english.passive("^[write]") == "^be [written] by"
    assert english.reduced("[offer] [tea]", Dice(0)) == "[offering] [tea]"
    degrees = [english.degree(adjective, superlative=True) for adjective in ("big", "pricey", "expensive", "good")]
    assert degrees == ["[biggest]", "[priciest]", "most [expensive]", "[best]"]
