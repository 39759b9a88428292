import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from torch import nn

from kbqa.errors import ModelError
from kbqa.scoring import saving
from kbqa.scoring.training import Objective, TrainingSettings, rate_factor, seed_everything, train

# 33 examples, so that the last batch leaves one of two processes with nothing.
COUNT = 33
SETTINGS = TrainingSettings(epochs=4, batch_size=8, warmup=0.1, decay=True, mixed_precision=False, max_gradient_norm=1)


class Model(nn.Module):
    """A sparse table and a dense head, each with its own optimiser."""

    def __init__(self, dropout=0.0, device="cpu"):
        super().__init__()
        seed_everything(1)
        self.table, self.head, self.drop = nn.Embedding(7, 4, sparse=True), nn.Linear(4, 1), nn.Dropout(dropout)
        self.to(device)

    def loss(self, batch):
        rows = (batch % 7).to(self.head.weight.device)
        return (self.head(self.drop(self.table(rows)))[:, 0] - rows / 7).square().mean()

    def fit(self, settings=SETTINGS, loss=None, validate=None):
        optimizers = (
            torch.optim.SparseAdam(self.table.parameters(), 0.05),
            torch.optim.Adam(self.head.parameters(), 0.05),
        )
        return train(self, [Objective(loss or self.loss, each) for each in optimizers], COUNT, settings, validate)


def trained(**options):
    model = Model(**options)
    model.fit()
    return model.state_dict()


def test_the_loss_falls_and_a_seed_repeats():
    losses = Model(0.2).fit().losses
    assert losses[-1][0] < losses[0][0] / 2
    assert Model(0.2).fit().losses == losses != Model(0.2).fit(replace(SETTINGS, seed=1)).losses


def test_early_stopping_keeps_the_best_epoch():
    model, scores, weights = Model(), iter([0.1, 0.5, 0.4, 0.5, 0.9]), []

    def validate():
        weights.append(model.head.weight.clone())
        return next(scores)

    history = model.fit(replace(SETTINGS, epochs=9, patience=2), validate=validate)
    assert history.scores == [0.1, 0.5, 0.4, 0.5] and history.best_epoch == 1
    assert torch.equal(model.head.weight, weights[1]) and not model.training


def test_a_killed_run_ends_as_an_unbroken_one(tmp_path):
    settings, calls = replace(SETTINGS, checkpoint=tmp_path / "run"), []

    def counted(model, dies_at=None):
        def loss(batch):
            calls.append(1)
            if len(calls) == dies_at:
                raise KeyboardInterrupt
            return model.loss(batch)

        return loss

    first, second = Model(0.2), Model(0.2)
    with pytest.raises(KeyboardInterrupt):
        first.fit(settings, counted(first, dies_at=25))
    second.fit(settings, counted(second))
    assert len(calls) == 25 + 20
    torch.testing.assert_close(second.state_dict(), trained(dropout=0.2), atol=0, rtol=0)


def test_the_checkpoint_of_other_settings_is_not_resumed(tmp_path):
    Model().fit(replace(SETTINGS, seed=5, checkpoint=tmp_path / "run"))
    assert Model().fit(replace(SETTINGS, checkpoint=tmp_path / "run")) == Model().fit()


def test_running_out_of_memory_halves_the_batch_but_keeps_the_steps():
    model = Model()

    def loss(batch, room=3):
        if len(batch) > room:
            raise torch.OutOfMemoryError
        return model.loss(batch)

    model.fit(loss=loss)
    torch.testing.assert_close(model.state_dict(), trained(), atol=1e-4, rtol=0)
    with pytest.raises(ModelError, match="batch of one"):
        model.fit(loss=lambda batch: loss(batch, room=0))


def test_other_failures_are_not_taken_for_memory():
    model = Model()
    with pytest.raises(RuntimeError, match="size"):
        model.fit(loss=lambda batch: torch.ones(2) + torch.ones(3))
    with pytest.raises(ModelError, match="diverged"):
        model.fit(loss=lambda batch: model.loss(batch) * torch.nan)


def test_rates_rise_then_fall():
    assert [rate_factor(progress, SETTINGS) for progress in (0.05, 0.1, 0.55, 1)] == pytest.approx([0.5, 1, 0.5, 0])


def test_two_processes_under_torchrun_train_as_one_does(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    launch = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"]
    subprocess.run([sys.executable, *launch, __file__, tmp_path], check=True, timeout=300)
    results = [saving.load(tmp_path / f"rank-{rank}", "test") for rank in (0, 1)]
    assert [data["examples"] for data, _ in results] == [17 * 8, 16 * 8]
    for _, weights in results:
        torch.testing.assert_close(weights, dict(trained()), atol=1e-4, rtol=0)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_cuda_in_mixed_precision_trains_as_the_cpu_does():
    on_cuda = Model(device="cuda").fit(replace(SETTINGS, mixed_precision=True))
    assert on_cuda.losses[-1] == pytest.approx(Model().fit().losses[-1], abs=0.01)


if __name__ == "__main__":
    folder, worker, sizes = Path(sys.argv[1]), Model(), []
    worker.fit(replace(SETTINGS, checkpoint=folder / "run"), lambda b: sizes.append(len(b)) or worker.loss(b))
    saving.save(folder / f"rank-{torch.distributed.get_rank()}", "test", {"examples": sum(sizes)}, worker.state_dict())
