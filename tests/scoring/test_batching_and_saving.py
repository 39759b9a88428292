import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from kbqa.errors import ModelError
from kbqa.scoring import saving
from kbqa.scoring.batching import length_batches, map_by_length, pad, shuffled_batches
from kbqa.scoring.files import replacing

quick = settings(derandomize=True, max_examples=40, deadline=None)
LENGTHS = st.lists(st.integers(1, 30), min_size=1, max_size=60)


@quick
@given(LENGTHS, st.integers(1, 100))
def test_batches_hold_everything_once_within_the_budget(lengths, budget):
    batches = list(length_batches(lengths, budget))
    assert sorted(at for batch in batches for at in batch) == list(range(len(lengths)))
    assert all(len(batch) == 1 or len(batch) * max(lengths[at] for at in batch) <= budget for batch in batches)


@quick
@given(LENGTHS, st.integers(1, 9))
def test_an_epoch_holds_everything_once(lengths, size):
    batches = shuffled_batches(len(lengths), size, np.random.default_rng(0), lengths)
    assert sorted(np.concatenate(batches)) == list(range(len(lengths))) and max(map(len, batches)) <= size


@quick
@given(LENGTHS, st.integers(1, 5))
def test_rows_come_in_input_order_however_little_memory_there_is(lengths, room):
    def compute(batch):
        if len(batch) > room:
            raise RuntimeError("DefaultCPUAllocator: can't allocate memory")
        return torch.tensor(batch)

    assert map_by_length(compute, lengths, 200).tolist() == list(range(len(lengths)))


def test_padding():
    assert [part.tolist() for part in pad([[4], [5, 6]], 9)] == [[[4, 9], [5, 6]], [[True, False], [True, True]]]


def test_what_is_saved_loads(tmp_path):
    shared = torch.arange(6.0).view(2, 3)
    saving.save(tmp_path / "new" / "model", "toy", {"words": ["é"]}, {"a": shared, "b": shared.T})
    data, tensors = saving.load(tmp_path / "new" / "model", "toy")
    assert data == {"words": ["é"]} and torch.equal(tensors["b"], shared.T)


def test_a_file_that_cannot_be_used_is_explained(tmp_path, monkeypatch):
    path = tmp_path / "model"
    with pytest.raises(ModelError, match="does not exist"):
        saving.load(path, "toy")
    saving.save(path, "toy", {}, {"a": torch.ones(9)})
    with pytest.raises(ModelError, match="'toy', where 'other'"):
        saving.load(path, "other")
    monkeypatch.setattr(saving, "FORMAT_VERSION", 0)
    with pytest.raises(ModelError, match="newer kbqa"):
        saving.load(path, "toy")
    path.write_bytes(path.read_bytes()[:-4])
    with pytest.raises(ModelError, match="damaged"):
        saving.load(path, "toy")


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "model"
    path.write_text("old")
    with pytest.raises(ModelError, match="No space"), replacing(path) as draft:
        draft.write_text("half")
        raise OSError(28, "No space left on device")
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"
