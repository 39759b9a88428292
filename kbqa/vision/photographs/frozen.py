"""The layers of a pretrained transformer, applied by name. The transformers library takes seconds to import."""

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor
from torch.nn import functional

from kbqa.errors import ModelError
from kbqa.scoring.devices import fast_dtype
from kbqa.scoring.hub import model_folder


class FrozenLayers:
    """Multiplies in the device's fast type, and keeps states in float32."""

    def __init__(self, name: str, device: torch.device, epsilon: float) -> None:
        self.device, self.dtype, self._epsilon = device, fast_dtype(device), epsilon
        try:
            with safe_open(model_folder(name) / "model.safetensors", "pt") as file:
                self.tensors = {
                    key: file.get_tensor(key).to(device, torch.float32 if "norm" in key else self.dtype)
                    for key in file.keys()  # noqa: SIM118
                    if ".backbone." not in key
                }
        except (OSError, SafetensorError) as error:
            raise ModelError(f"The model {name} cannot be loaded ({error}). Fetch it again.") from error

    def count(self, prefix: str) -> int:
        """How many numbered layers lie under the prefix."""
        return len({key.removeprefix(prefix).split(".")[1] for key in self.tensors if key.startswith(f"{prefix}.")})

    def linear(self, layer: str, state: Tensor) -> Tensor:
        weight = self.tensors[f"{layer}.weight"].flatten(1)
        return functional.linear(state.to(self.dtype), weight, self.tensors[f"{layer}.bias"])

    def norm(self, layer: str, state: Tensor) -> Tensor:
        gain, bias = self.tensors[f"{layer}.weight"], self.tensors[f"{layer}.bias"]
        return functional.layer_norm(state.float(), gain.shape, gain, bias, self._epsilon)


def attend(queries: Tensor, keys: Tensor, values: Tensor, heads: int) -> Tensor:
    """Each is (tokens, width)."""
    split = [each.unflatten(1, (heads, -1)).transpose(0, 1)[None] for each in (queries, keys, values)]
    return functional.scaled_dot_product_attention(split[0], split[1], split[2])[0].transpose(0, 1).flatten(1)
