import random

import numpy as np

from kbqa.programs.search.cost import estimate_rows
from kbqa.programs.search.derivation import derive
from kbqa.programs.search.grammar import MAX_ACTIONS, Draft, Grammar
from kbqa.programs.search.operators import OPS
from kbqa.programs.typing import check_program


def random_program(menu, draws):
    grammar, draft = Grammar(menu), Draft()
    for _ in range(MAX_ACTIONS):
        allowed = np.flatnonzero(grammar.allowed(draft)).tolist()
        if not allowed:
            return None
        rare = [action for action in allowed if action < OPS or action >= OPS + menu.first_mention]
        draft = grammar.apply(draft, draws.choice(rare if rare and draws.random() < 0.7 else allowed))
        if draft.program:
            return draft.program
    return None


def test_any_allowed_actions_build_a_program_that_checks_and_runs(world):
    stages, questions = world
    draws = random.Random(0)
    programs = [program for _, menu in questions for _ in range(4) if (program := random_program(menu, draws))]
    assert len(programs) > 100
    for program in programs:
        check_program(program, stages[3].workspace.schema)
    cheap = [program for program in programs if estimate_rows(program, stages[2].parts) < 2_000]
    assert len(stages[3].executor.results(cheap)) == len(cheap) > 50


def test_derived_actions_rebuild_a_program_with_the_same_answer(world):
    stages, questions = world
    answerable = [(question.program, menu) for question, menu in questions if question.program]
    same = 0
    for program, menu in answerable:
        grammar, draft = Grammar(menu), Draft()
        for action in derive(program, menu) or ():
            draft = grammar.apply(draft, action)
        if draft.program:
            meant, built = stages[3].executor.results([program, draft.program])
            same += set(meant.rows) == set(built.rows)
    assert same > 0.8 * len(answerable)
