"""Where a model runs, and in which precision."""

import os

import torch

from kbqa.errors import ModelError

DeviceName = str | torch.device | None


def choose_device(name: DeviceName = None) -> torch.device:
    """The named device, or else $KBQA_DEVICE, or else the best one present: CUDA, MPS, the CPU."""
    name = name or os.environ.get("KBQA_DEVICE")
    if not name:
        if torch.cuda.is_available():
            return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
    try:
        device = torch.device(name)
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ModelError(f"The device {name!s} cannot be used here. Name cpu, cuda, cuda:1 or mps.") from error
    return device


def fast_dtype(device: torch.device) -> torch.dtype:
    """The half-precision type that the device multiplies in hardware, or float32. $KBQA_FLOAT32=1 forces float32."""
    if os.environ.get("KBQA_FLOAT32") == "1":
        return torch.float32
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    if device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16"):
        return torch.bfloat16
    return torch.float32


def mixed_precision(device: torch.device, enabled: bool = True) -> torch.autocast:
    """A context in which matrix products use `fast_dtype`."""
    dtype = fast_dtype(device)
    if enabled and dtype != torch.float32:
        return torch.autocast(device.type, dtype)
    return torch.autocast("cpu", enabled=False)


def is_out_of_memory(error: BaseException) -> bool:
    # Only CUDA has an exception class of its own: the CPU and MPS allocators raise a plain RuntimeError.
    signs = ("out of memory", "can't allocate memory")
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or any(sign in str(error) for sign in signs)
