"""Saved models: one safetensors file whose header holds the JSON, so that a single rename replaces both."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor

from kbqa.errors import ModelError
from kbqa.scoring.files import replacing

FORMAT_VERSION = 1


def save(path: Path, kind: str, data: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> None:
    """Writes JSON `data` and `tensors`. `kind` says in words what they are, and `load` checks it."""
    header = json.dumps({"format": FORMAT_VERSION, "kind": kind, "data": data})
    # Copies, because safetensors refuses tensors that share memory, as tied and LSTM weights do.
    copies = {name: tensor.detach().to("cpu", copy=True).contiguous() for name, tensor in tensors.items()}
    with replacing(path) as draft:
        draft.write_bytes(safetensors.torch.save(copies, {"kbqa": header}))


def saved_kind(path: Path) -> str:
    with _opened(path) as (header, _):
        return header["kind"]


def load(path: Path, kind: str) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """The data and the tensors, on the CPU, that `save` wrote."""
    with _opened(path) as (header, file):
        if header["kind"] != kind:
            raise ModelError(f"{path} is of the kind '{header['kind']}', where '{kind}' is needed.")
        return header["data"], {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118


@contextmanager
def _opened(path: Path) -> Iterator[tuple[dict[str, Any], Any]]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})["kbqa"])
            if header["format"] > FORMAT_VERSION:
                raise ModelError(f"{path} was saved by a newer kbqa, in format {header['format']}. Upgrade kbqa.")
            yield header, file
    except FileNotFoundError as error:
        raise ModelError(f"{path} does not exist.") from error
    except (OSError, safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ModelError(f"{path} is damaged or was not saved by kbqa ({error}). Build it again.") from error
