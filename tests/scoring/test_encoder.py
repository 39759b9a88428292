import os
import shutil
import socket
import subprocess
import sys

import pytest
import torch
from torch.nn import functional

from kbqa.errors import ModelError
from kbqa.scoring.backbones import TransformersBackbone, load_backbone
from kbqa.scoring.devices import choose_device
from kbqa.scoring.encoder import DEFAULT_ENCODER, TextEncoder, load_encoder, tokenize
from kbqa.scoring.hub import model_fingerprint, model_folder
from kbqa.scoring.lowrank import add_deltas, merge_deltas, stack_deltas, trained_deltas

TEXTS = ["Who manages the Berlin office?", "river", "", "北京", "a b " * 40, "Where was Ada born?", "city", "river"]


@pytest.fixture(scope="module")
def folder():
    return model_folder(DEFAULT_ENCODER)


def test_vectors_are_those_of_transformers(folder, monkeypatch):
    fast = load_encoder()
    expected = functional.normalize(TransformersBackbone(folder).eval()(tokenize(fast.tokenizer, TEXTS)))
    assert (fast.encode(TEXTS) * expected).sum(1).min() > 0.999
    monkeypatch.setenv("KBQA_FLOAT32", "1")
    torch.testing.assert_close(TextEncoder(folder, "cpu").encode(TEXTS), expected, atol=1e-5, rtol=0)


def test_a_vector_does_not_depend_on_batch_mates():
    encoder = load_encoder()
    together, alone = encoder.encode(TEXTS), torch.cat([encoder.encode([text]) for text in TEXTS])
    assert together.dtype == torch.float32 and not together.is_inference()
    assert (together * alone).sum(1).min() > 0.9995


def test_any_text_can_be_encoded():
    encoder = load_encoder()
    assert encoder.encode([]).shape == (0, 384)
    torch.testing.assert_close(encoder.encode(["\ud800", "\0", "word " * 5_000]).norm(dim=1), torch.ones(3))
    assert tokenize(encoder.tokenizer, ["a [SEP] b"])[0].count(encoder.tokenizer.token_to_id("[SEP]")) == 1


def test_another_architecture_goes_through_transformers(folder, tmp_path):
    from transformers import DistilBertConfig, DistilBertModel

    DistilBertModel(DistilBertConfig(dim=16, n_layers=1, n_heads=2, hidden_dim=16)).save_pretrained(tmp_path)
    shutil.copy(folder / "tokenizer.json", tmp_path)
    encoder = TextEncoder(tmp_path)
    assert encoder.dimension == 16 and model_fingerprint(tmp_path) != model_fingerprint(folder)
    assert encoder.encode(TEXTS)[1] @ encoder.encode(["river"])[0] > 0.999


def test_offline_a_cached_model_loads_and_another_is_explained(folder):
    script = f"""
import sys
from kbqa.scoring.encoder import TextEncoder
assert TextEncoder().encode(["a"]).shape == (1, 384) and "transformers" not in sys.modules
TextEncoder("{DEFAULT_ENCODER}-absent")
"""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}", "NO_PROXY": "*", "no_proxy": "*"}
        done = subprocess.run([sys.executable, "-c", script], env=os.environ | hub, capture_output=True, text=True)
    assert "ModelError" in done.stderr.splitlines()[-1] and "--encoder FOLDER" in done.stderr


def test_a_folder_without_a_whole_model_is_refused(folder, tmp_path):
    with pytest.raises(ModelError, match=r"needs config\.json"):
        TextEncoder(tmp_path)
    for name in ("config.json", "tokenizer.json"):
        shutil.copy(folder / name, tmp_path)
    (tmp_path / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(ModelError, match="cannot be loaded"):
        TextEncoder(tmp_path)
    with pytest.raises(ModelError, match="neither a folder"):
        TextEncoder(tmp_path / "absent")


def test_merged_deltas_compute_what_was_trained(folder):
    torch.manual_seed(0)
    ids, merged = [[101, 2314, 102]], {}
    for rank in (2, 3):
        tuned = load_backbone(folder)[1]
        merge_deltas(tuned, merged)
        before = tuned(ids)
        add_deltas(tuned, rank)
        torch.testing.assert_close(tuned(ids), before)
        for name, value in tuned.named_parameters():
            if name.endswith(".up"):
                torch.nn.init.normal_(value, std=0.05)
        merged = stack_deltas(merged, trained_deltas(tuned))
    plain = load_backbone(folder)[1]
    merge_deltas(plain, merged)
    torch.testing.assert_close(plain(ids), tuned(ids), atol=2e-3, rtol=0)
    assert (plain(ids) - before).abs().max() > 0.02


def test_no_tensor_strays_to_the_cpu(folder):
    backbone = load_backbone(folder)[1]
    add_deltas(backbone, 2)
    backbone.to("meta")([[101, 5, 102]] * 30 + [[101, 102]]).sum().backward()
    assert {value.grad.device.type for value in backbone.parameters() if value.requires_grad} == {"meta"}


@pytest.mark.parametrize("name", ["abacus", "cuda:99"])
def test_a_missing_device_is_named(name):
    with pytest.raises(ModelError, match=name):
        choose_device(name)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_cuda_encodes_as_the_cpu_does():
    assert (TextEncoder(device="cuda").encode(TEXTS) * TextEncoder(device="cpu").encode(TEXTS)).sum(1).min() > 0.999
