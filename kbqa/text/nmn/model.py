"""Everything that is trained, as one file."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor

from kbqa.errors import ModelError
from kbqa.scoring import saving
from kbqa.scoring.devices import DeviceName, choose_device
from kbqa.text.nmn.confidence import Calibration
from kbqa.text.nmn.encoding import Encoder, Projection
from kbqa.text.nmn.network import Network
from kbqa.text.nmn.suitability import Suitability

FILE_NAME = "nmn.safetensors"
_KIND = "module network"


@dataclass
class Model:
    encoder: Encoder
    network: Network = field(default_factory=lambda: Network().to(choose_device()))
    calibration: Calibration = field(default_factory=Calibration)
    suitability: Suitability = field(default_factory=Suitability)

    def save(self, folder: Path) -> None:
        parts = {
            "network": self.network.state_dict(),
            "projection": self.encoder.projection._asdict(),
            "calibration": {name: torch.from_numpy(weights) for name, weights in vars(self.calibration).items()},
            "suitability": self.suitability.state_dict(),
        }
        tensors = {f"{part}.{name}": value.half() for part, named in parts.items() for name, value in named.items()}
        folder.mkdir(parents=True, exist_ok=True)
        saving.save(folder / FILE_NAME, _KIND, {"reader": self.encoder.reader_name}, tensors)

    @classmethod
    def load(cls, folder: Path, device: DeviceName = None) -> Model:
        data, tensors = saving.load(folder / FILE_NAME, _KIND)

        def part(prefix: str) -> dict[str, Tensor]:
            return {
                name.removeprefix(prefix): each.float() for name, each in tensors.items() if name.startswith(prefix)
            }

        network, suitability = Network(), Suitability()
        try:
            network.load_state_dict(part("network."))
            suitability.load_state_dict(part("suitability."))
            encoder = Encoder(data["reader"], Projection(**part("projection.")), device)
            calibration = Calibration(**{name: weights.numpy() for name, weights in part("calibration.").items()})
        except (RuntimeError, KeyError, TypeError) as error:
            raise ModelError(f"{folder / FILE_NAME} does not fit this version of kbqa. Train it again.") from error
        return cls(encoder, network.to(choose_device(device)).eval(), calibration, suitability)
