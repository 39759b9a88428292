import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from kbqa.relations.adapter import CRITIC_LIMIT, Adapter
from kbqa.relations.hr_bilstm import HRBiLSTM, Table, ranking_loss
from kbqa.relations.vectors import fill_missing, split_words, starting_words
from kbqa.scoring import DEFAULT_ENCODER

TEXTS = st.lists(st.lists(st.integers(0, 19), min_size=1, max_size=6).map(tuple), min_size=1, max_size=20)


def torch_lstm(packed):
    """torch's own LSTM with the same weights. It orders the gates input, forget, candidate, output."""
    units = packed.recur[0].in_features
    lstm = nn.LSTM(packed.project[0].in_features, units, bidirectional=True)
    order = torch.arange(4 * units).view(4, units)[[0, 1, 3, 2]].flatten()
    state = {}
    for end, project, recur in zip(("l0", "l0_reverse"), packed.project, packed.recur, strict=True):
        state |= {f"weight_ih_{end}": project.weight[order], f"weight_hh_{end}": recur.weight[order]}
        state |= {f"bias_ih_{end}": project.bias[order], f"bias_hh_{end}": torch.zeros(4 * units)}
    lstm.load_state_dict(state)
    return lambda vectors: lstm(vectors)[0]


@settings(derandomize=True, deadline=None, max_examples=20)
@given(TEXTS)
def test_a_batch_gives_the_papers_equations_on_torchs_lstm_text_by_text(texts):
    torch.manual_seed(0)
    network = HRBiLSTM(Table(torch.randn(20, 5), range(10)), 4).eval()
    lower, upper, tokens = torch_lstm(network.lower), torch_lstm(network.upper), torch.randn(len(texts), 5)
    states = [lower(network.words(torch.tensor(text))) for text in texts]
    questions = [(state + upper(state)).amax(0) for state in states]
    relations = [torch.cat([state, lower(token[None])]).amax(0) for state, token in zip(states, tokens, strict=True)]
    expected = nn.functional.normalize(torch.stack(questions + relations))
    actual = torch.cat([network.questions(texts), network.relations(texts, tokens)])
    torch.testing.assert_close(actual, expected)
    gradients = [torch.autograd.grad(each[:, 0].sum(), network.words.moves.weight) for each in (actual, expected)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


def test_only_the_chosen_rows_of_a_table_learn():
    table = Table(torch.ones(4, 2), [2])
    table(torch.arange(4)).sum().backward()
    torch.optim.SGD(table.parameters(), 1).step()
    assert table.vectors()[:, 0].tolist() == [1, 1, 0, 1]


def test_ranking_loss_sums_hinges_against_the_best_right_relation():
    cosines, right = torch.tensor([[0.5], [0.1], [0.45], [0.7], [0.3]]), torch.tensor([[1, 1, 0, 0, 0]]).bool()
    assert ranking_loss(torch.ones(1, 1), cosines, right, 0.1).item() == pytest.approx(0.05 + 0.3)


@pytest.mark.parametrize("adversarial", [False, True])
def test_the_adapter_learns_a_move_and_applies_it_to_other_vectors(adversarial):
    torch.manual_seed(0)
    adapter, vectors = Adapter(4).eval(), torch.randn(200, 4)
    seen, targets = vectors[:100], vectors[:100] + 1
    critic, generator = (torch.optim.RMSprop(part.parameters(), 0.005) for part in (adapter.critic, adapter.forth))
    for _ in range(250):
        critic.zero_grad()
        adapter.critic_loss(seen, targets).backward()
        critic.step()
        adapter.clip_critic()
        generator.zero_grad()
        (adapter.adversarial_loss(seen) if adversarial else adapter.mse_loss(seen, targets)).backward()
        generator.step()
    assert (adapter(vectors[100:]) - vectors[100:]).mean().item() == pytest.approx(1, abs=0.25)
    assert max(weight.abs().max() for weight in adapter.critic.parameters()) <= CRITIC_LIMIT + 1e-6


def test_the_critics_loss_does_not_reach_the_map():
    adapter = Adapter(4)
    adapter.critic_loss(torch.randn(3, 4), torch.randn(3, 4)).backward()
    assert adapter.forth.weight.grad is None


def test_missing_rows_are_predicted_and_known_ones_kept():
    torch.manual_seed(0)
    sources = torch.randn(100, 3)
    truth, known = sources @ torch.randn(3, 2) + 5, torch.arange(100) < 80
    filled = fill_missing(truth * known[:, None], known, sources)
    assert torch.equal(filled[:80], truth[:80])
    assert (filled[80:] - truth[80:]).norm() < 0.15 * (truth[80:] - 5).norm()


def test_words_are_split_in_any_script():
    assert split_words("Who's  Zoë_B? 北京 किताब") == ["who", "s", "zoe", "b", "北", "京", "किताब"]


def test_hub_vectors_know_related_words_and_words_outside_training():
    words, table = starting_words(["film", "discoverer"], 300, {}, DEFAULT_ENCODER)
    film, movie, river = (table[words.index(word)] for word in ("film", "movie", "river"))
    assert film @ movie > film @ river + 0.3
    assert np.allclose(table.norm(dim=1), 1, atol=1e-4)
