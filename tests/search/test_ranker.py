import copy

import pytest
import torch

from kbqa.programs.search.beam import Beam, search
from kbqa.programs.search.fitting import Lesson, replay, replayed
from kbqa.programs.search.learning import fit_calibration
from kbqa.programs.search.model import Model, shipped_model


def best(ranker, menus):
    return [
        (found[0].draft.actions, pytest.approx(found[0].score, abs=1e-2)) for found in search(ranker, menus, Beam())
    ]


def test_batch_mates_do_not_change_a_result(world):
    menus, ranker = [menu for _, menu in world[1][:20]], shipped_model().ranker
    assert [(found[0].draft.actions, found[0].score) for found in search(ranker, menus, Beam())] == [
        best(ranker, [menu])[0] for menu in menus
    ]


def test_training_scores_a_program_as_the_search_does(world):
    ranker = shipped_model().ranker
    menus = [menu for _, menu in world[1][:8]]
    greedy = zip(menus, search(ranker, menus, Beam(width=1, penalty=0)), strict=True)
    finished = [(menu, found) for menu, programs in greedy for found in programs]
    assert len(finished) > 5
    for menu, found in finished:
        with torch.no_grad():
            lesson = Lesson(menu, [replay(menu, found.draft.actions)])
            trained, _ = replayed(ranker, ranker.read(ranker.collate([menu])), [lesson])
        assert trained.item() == pytest.approx(found.score, abs=1e-2)


def test_new_rows_change_no_score_and_survive_saving(world, tmp_path):
    menus, model = [menu for _, menu in world[1][:10]], copy.deepcopy(shipped_model())
    model.ranker.learn_rows([token.word for menu in menus for token in menu.tokens], menus[0].parts.keys)
    model.save(tmp_path / "ranker.safetensors")
    loaded = Model.load(tmp_path / "ranker.safetensors").ranker
    assert len(loaded.parts) == len(menus[0].parts.keys)
    found = search(loaded, menus, Beam())
    assert [(each[0].draft.actions, each[0].score) for each in found] == best(shipped_model().ranker, menus)


def test_calibration_undoes_overconfidence():
    draws = torch.Generator().manual_seed(0)
    honest = 2 * torch.randn(4_000, generator=draws)
    right = (torch.rand(4_000, generator=draws) < honest.sigmoid()).tolist()
    assert fit_calibration(2 * honest + 1, right) == pytest.approx([0.5, -0.5], abs=0.1)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_cuda_finds_what_the_cpu_finds(world):
    menus, ranker = [menu for _, menu in world[1]], copy.deepcopy(shipped_model().ranker)
    on_gpu = [(found[0].draft.actions, found[0].score) for found in search(ranker.cuda(), menus, Beam())]
    assert on_gpu == best(ranker.cpu(), menus)
