"""A stand-in for an accelerator. Unlike on `meta`, tensors keep their values, so whole models can run on it."""

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

DEVICE = torch.device("cpu", 0)
# CUDA, too, takes these across devices.
_CROSSING = {"copy_", "_has_compatible_shallow_copy_type", "view_as", "expand_as", "_pack_padded_sequence"}
_RECURRENT = {"lstm", "gru", "_pad_packed_sequence"}  # their lengths stay on the CPU
_INDEXING = {"__getitem__", "__setitem__"}


def _is_there(value):
    return getattr(value, "_on_second_device", False)


def _names_device(value):
    return isinstance(value, torch.device) or (isinstance(value, str) and value.startswith("cpu"))


class SecondDevice(TorchFunctionMode):
    """Marks what is put on `cpu:0`, and fails as CUDA would when that meets an unmarked tensor or NumPy."""

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        keywords, name = keywords or {}, function.__name__
        attribute = getattr(function.__self__, "__name__", None) if name in ("__get__", "__set__") else None
        leaves = tree_leaves((arguments, keywords))
        tensors = [leaf for leaf in leaves if isinstance(leaf, Tensor)]
        there = any(map(_is_there, tensors))
        if attribute == "device" and there:
            return DEVICE
        if attribute == "data" and name == "__set__":
            arguments[0]._on_second_device = _is_there(arguments[1])
            return function(*arguments)
        if name in ("numpy", "__array__") and there:
            raise RuntimeError("A tensor on the device was given to NumPy.")
        named = [torch.device(leaf) for leaf in leaves if _names_device(leaf)]
        if name == "cpu" or named:
            there = named == [DEVICE]
        elif name in ("to", "type_as") and len(tensors) > 1:
            there = _is_there(tensors[1])
        elif there and name not in _CROSSING:
            self._check(name, arguments, tensors)
        result = function(*arguments, **keywords)
        if name in ("to", "cpu") and result is arguments[0] and there != _is_there(result):
            result = result.view_as(result)
        for place, leaf in enumerate(tree_leaves(result)):
            is_length = place == 1 and name.endswith("_sequence")
            if isinstance(leaf, Tensor) and not is_length and not any(leaf is given for given in tensors):
                leaf._on_second_device = there
        return result

    @staticmethod
    def _check(name, arguments, tensors):
        if name in _INDEXING and _is_there(arguments[0]):
            tensors = [each for each in arguments[2:] if isinstance(each, Tensor)]
        elif name in _RECURRENT:
            tensors = [each for each in tensors if each.is_floating_point()]
        if name != "__setitem__" or not _is_there(arguments[0]) or (tensors and isinstance(arguments[1], Tensor)):
            stray = [each for each in tensors if not _is_there(each) and each.dim()]
            if stray:
                raise RuntimeError(
                    f"{name} got a CPU tensor of shape {tuple(stray[0].shape)} beside one on the device."
                )
