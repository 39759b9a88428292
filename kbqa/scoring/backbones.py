"""Pretrained text networks behind one call: token ids in, the mean of the last layer out."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from safetensors import SafetensorError
from tokenizers import Tokenizer
from torch import Tensor, nn

from kbqa.errors import ModelError
from kbqa.scoring.batching import pad
from kbqa.scoring.bert import Bert, is_plain_bert

MAX_TOKENS = 256  # of one text; the rest is cut off


class TransformersBackbone(nn.Module):
    """Any encoder that the transformers library knows."""

    def __init__(self, folder: Path) -> None:
        from transformers import AutoModel

        super().__init__()
        model = AutoModel.from_pretrained(folder, use_safetensors=True, trust_remote_code=False, dtype=torch.float32)
        self.dimension: int = model.config.hidden_size
        self.padding: int = getattr(model.config, "pad_token_id", None) or 0
        self.model = (model.get_encoder() if model.config.is_encoder_decoder else model).requires_grad_(False)

    def set_precision(self, dtype: torch.dtype) -> None:
        self.model.to(dtype)

    def forward(self, texts: Sequence[Sequence[int]]) -> Tensor:
        ids, mask = (tensor.to(self.model.device) for tensor in pad(texts, self.padding))
        tokens = self.model(input_ids=ids, attention_mask=mask.long()).last_hidden_state.float()
        return (tokens * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


Backbone = Bert | TransformersBackbone


def load_backbone(folder: Path) -> tuple[Tokenizer, Backbone]:
    """The tokenizer, and the frozen network in float32 on the CPU."""
    try:
        config = json.loads((folder / "config.json").read_bytes())
        tokenizer = load_tokenizer(folder)
        plain = is_plain_bert(config) and (folder / "model.safetensors").exists()
        backbone = Bert(folder, config) if plain else TransformersBackbone(folder)
    except (OSError, KeyError, ValueError, SafetensorError) as error:
        raise ModelError(f"The model in {folder} cannot be loaded ({error}). Fetch it again.") from error
    # RoBERTa's kind counts two positions that no token can use.
    tokenizer.enable_truncation(min(MAX_TOKENS, config.get("max_position_embeddings", 2 * MAX_TOKENS) - 2))
    return tokenizer, backbone.eval()


def load_tokenizer(folder: Path) -> Tokenizer:
    if (file := folder / "tokenizer.json").exists():
        tokenizer = Tokenizer.from_buffer(file.read_bytes())
    else:
        from transformers import AutoTokenizer

        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False).backend_tokenizer
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = True  # "[SEP]" in a question is text
    return tokenizer


def replace_linear_layers(network: nn.Module, replace: Callable[[str, nn.Linear], nn.Module]) -> None:
    """Puts `replace(name, layer)` in the place of each linear layer."""
    for name, layer in list(network.named_modules()):
        if isinstance(layer, nn.Linear):
            network.set_submodule(name, replace(name, layer))


class PackedLinear(nn.Module):
    """A frozen linear layer already in oneDNN's memory layout, which a plain one is copied into at every call."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), 16)
        self.offset = layer.bias.detach()
        self.product = torch.ops.mkldnn._linear_pointwise.default

    def forward(self, inputs: Tensor) -> Tensor:
        return self.product(inputs, self.packed, self.offset, "none", [], "")


def prepare_for_inference(backbone: Backbone, device: torch.device, dtype: torch.dtype) -> None:
    backbone.set_precision(dtype)
    backbone.to(device)
    if isinstance(backbone, Bert):
        pack_linear_layers(backbone, device)


def pack_linear_layers(network: nn.Module, device: torch.device) -> None:
    on_x86 = device.type == "cpu" and torch.cpu.get_capabilities().get("avx2")
    if on_x86 and torch.backends.mkldnn.is_available():
        replace_linear_layers(network, lambda _, layer: PackedLinear(layer))
