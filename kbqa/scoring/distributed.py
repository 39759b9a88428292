"""The processes that `torchrun` starts, seen as one team. A lone process is a team of one."""

import atexit
import os
from collections.abc import Iterable, Sequence

import torch
import torch.distributed as dist
from torch import Tensor

_NONE, _DENSE, _SPARSE = range(3)


def is_first_process() -> bool:
    """Whether this is the process that writes files and shows progress."""
    return "WORLD_SIZE" not in os.environ or int(os.environ.get("RANK", 0)) == 0


class Team:
    def __init__(self, device: torch.device) -> None:
        if int(os.environ.get("WORLD_SIZE", 1)) > 1 and not dist.is_initialized():
            if device.type == "cuda":
                torch.cuda.set_device(device)
            dist.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
            atexit.register(dist.destroy_process_group)
        joined = dist.is_available() and dist.is_initialized()
        self.rank, self.size = (dist.get_rank(), dist.get_world_size()) if joined else (0, 1)

    def copy_from_first(self, tensors: Iterable[Tensor]) -> None:
        if self.size > 1:
            for tensor in tensors:
                dist.broadcast(tensor.detach(), src=0)

    def wait(self) -> None:
        if self.size > 1:
            dist.barrier()

    def total(self, value: float) -> float:
        """The sum over all processes."""
        if self.size == 1:
            return value
        summed = torch.tensor(value, dtype=torch.float64)
        dist.all_reduce(summed)
        return summed.item()

    def sum_gradients(self, parameters: Sequence[Tensor]) -> None:
        if self.size == 1:
            return
        # A process whose share of the batch never touched a parameter must still take part in its sum.
        kinds = torch.tensor([_NONE if p.grad is None else _SPARSE if p.grad.is_sparse else _DENSE for p in parameters])
        dist.all_reduce(kinds, dist.ReduceOp.MAX)
        for parameter, kind in zip(parameters, kinds.tolist(), strict=True):
            gradient = parameter.grad
            if kind == _DENSE:
                parameter.grad = torch.zeros_like(parameter) if gradient is None else gradient.contiguous()
                dist.all_reduce(parameter.grad)
            elif kind == _SPARSE:
                # On the CPU, because only Gloo sums sparse tensors.
                gradient = (torch.zeros_like(parameter).to_sparse(1) if gradient is None else gradient).cpu()
                dist.all_reduce(gradient)
                parameter.grad = gradient.to(parameter.device)
