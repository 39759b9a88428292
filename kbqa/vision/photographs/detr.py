"""DETR (Carion et al. 2020), frozen: the boxes of COCO's 80 kinds of object."""

import math
import re

import torch
from torch import Tensor

from kbqa.scoring.hub import model_folder
from kbqa.textfiles import read_json
from kbqa.vision.photographs.frozen import FrozenLayers, attend
from kbqa.vision.rendered.resnet import ResNet

DETR = "facebook/detr-resnet-50"
_RENAMED = (
    (r"^model\.backbone\.conv_encoder\.model\.", "~"),
    (r"^~conv1", "embedder.embedder.convolution"),
    (r"^~bn1", "embedder.embedder.normalization"),
    (r"^~layer(\d)\.", lambda found: f"encoder.stages.{int(found[1]) - 1}.layers."),
    (r"\.conv(\d)\.", lambda found: f".layer.{int(found[1]) - 1}.convolution."),
    (r"\.bn(\d)\.", lambda found: f".layer.{int(found[1]) - 1}.normalization."),
    (r"\.downsample\.0", ".shortcut.convolution"),
    (r"\.downsample\.1", ".shortcut.normalization"),
)


class Detr:
    def __init__(self, device: torch.device) -> None:
        config = read_json(model_folder(DETR) / "config.json")
        self.labels: list[str] = [config["id2label"][str(number)] for number in range(len(config["id2label"]))]
        self._heads = config["encoder_attention_heads"]
        self._resnet = ResNet(DETR, device, 4, _from_timm)
        self._layers = FrozenLayers(DETR, device, 1e-5)

    @torch.no_grad()
    def __call__(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """From (3, height, width), between 0 and 1: 100 boxes, and each one's probability of each label."""
        layers = self._layers
        grid = self._resnet(pixels[None].to(layers.device))[-1][0]
        memory = layers.linear("model.input_projection", grid.flatten(1).T).float()
        places = _sine_positions(grid.shape[1], grid.shape[2], memory.shape[1]).to(memory)
        for number in range(layers.count("model.encoder.layers")):
            layer = f"model.encoder.layers.{number}"
            memory = self._feed_forward(layer, self._attention(f"{layer}.self_attn", memory, places, memory, places))
        slots = layers.tensors["model.query_position_embeddings.weight"].float()
        state = torch.zeros_like(slots)
        for number in range(layers.count("model.decoder.layers")):
            layer = f"model.decoder.layers.{number}"
            state = self._attention(f"{layer}.self_attn", state, slots, state, slots)
            state = self._feed_forward(layer, self._attention(f"{layer}.encoder_attn", state, slots, memory, places))
        state = layers.norm("model.decoder.layernorm", state)
        inner = layers.linear("bbox_predictor.layers.1", layers.linear("bbox_predictor.layers.0", state).relu()).relu()
        centres, sizes = layers.linear("bbox_predictor.layers.2", inner).float().sigmoid().chunk(2, 1)
        probabilities = layers.linear("class_labels_classifier", state).float().softmax(1)[:, :-1]
        return torch.cat([centres - sizes / 2, centres + sizes / 2], 1).clamp(0, 1), probabilities

    def _attention(self, layer: str, state: Tensor, places: Tensor, source: Tensor, source_places: Tensor) -> Tensor:
        linear = self._layers.linear
        queries, keys = linear(f"{layer}.q_proj", state + places), linear(f"{layer}.k_proj", source + source_places)
        read = attend(queries, keys, linear(f"{layer}.v_proj", source), self._heads)
        return self._layers.norm(f"{layer}_layer_norm", state + linear(f"{layer}.out_proj", read))

    def _feed_forward(self, layer: str, state: Tensor) -> Tensor:
        inner = self._layers.linear(f"{layer}.fc1", state).relu()
        return self._layers.norm(f"{layer}.final_layer_norm", state + self._layers.linear(f"{layer}.fc2", inner))


def _from_timm(key: str) -> str:
    for pattern, replacement in _RENAMED:
        key = re.sub(pattern, replacement, key)
    return key


def _sine_positions(rows: int, columns: int, width: int) -> Tensor:
    periods = 10_000 ** (torch.arange(width // 4) * 4 / width)
    shares = torch.meshgrid(torch.arange(1, rows + 1) / rows, torch.arange(1, columns + 1) / columns, indexing="ij")
    angles = 2 * math.pi * torch.stack(shares, -1)[..., None] / periods
    return torch.stack([angles.sin(), angles.cos()], -1).view(rows * columns, width)
