"""Finds objects, having learnt from their centres alone.

Each cell says how much of a centre lies in it, and votes for the centre of the object that it shows. Training does not
say which that is, only that it is a near one. The votes then serve as masks: an object is described by the cells that
voted for it, so one that is half hidden does not take on the looks of the one in front.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from kbqa.vision.rendered.views import cell_places

STRIDE = 8
MAX_FOUND = 16
ABSENT = -1e4  # the place of an object that pads a list
_LEAST_MASS = 0.15
_REACH = 56.0  # in pixels: the farthest that a cell may lie from the centre of its object
_CORE = 20.0  # in pixels: the spread of the cells whose votes matter most in training
_BODY = 30.0  # and of those that describe an object
_LEAST_SPREAD = 0.7


class Ballot(NamedTuple):
    heat: Tensor  # (pictures, rows, columns): the logit of a cell's share of a centre
    votes: Tensor  # (pictures, cells, 2), in pixels
    spreads: Tensor  # (pictures, cells): how far off a vote may be


class Detector(nn.Module):
    def __init__(self, fine: int, coarse: int, width: int = 64) -> None:
        super().__init__()
        self.fine, self.coarse = nn.Conv2d(fine, width, 1), nn.Conv2d(coarse, width, 1)
        self.drop = nn.Dropout2d(0.1)
        self.layers = nn.ModuleList(
            nn.Sequential(nn.BatchNorm2d(width), nn.ReLU(), nn.Conv2d(width, width, 3, 1, gap, gap))
            for gap in (1, 2, 1)
        )
        self.out = nn.Conv2d(width, 4, 1)
        nn.init.normal_(self.out.weight, std=0.01)

    def forward(self, fine: Tensor, coarse: Tensor) -> Ballot:
        state = self.fine(self.drop(fine)) + doubled(self.coarse(self.drop(coarse)))
        for layer in self.layers:
            state = state + layer(state)
        heat, x, y, spread = self.out(state.relu()).float().unbind(1)
        votes = cell_places(STRIDE, state.device) + STRIDE * torch.stack([x, y], -1)
        return Ballot(2 * heat - 6, votes.flatten(1, 2), _LEAST_SPREAD + (spread + 2).clamp(max=5).exp().flatten(1))


def doubled(maps: Tensor) -> Tensor:
    """At half the stride, with cell n going to cell 2n."""
    rows, columns = maps.shape[2:]
    inner = functional.interpolate(maps, (2 * rows - 1, 2 * columns - 1), mode="bilinear", align_corners=True)
    return functional.pad(inner, (0, 1, 0, 1))


def detection_loss(ballot: Ballot, centres: Tensor) -> Tensor:
    """`centres` is (pictures, objects, 2), in pixels, padded with ABSENT."""
    offsets = cell_places(STRIDE, centres.device).view(1, 1, -1, 2) - centres[:, :, None]
    shares = (1 - offsets.abs() / STRIDE).clamp(min=0).prod(3).sum(1).clamp(max=1)
    heat = functional.binary_cross_entropy_with_logits(ballot.heat.flatten(1), shares, reduction="sum")
    distances = offsets.norm(dim=3)
    weights = torch.exp(-((distances.amin(1) / _CORE) ** 2) / 2)
    votes = -_agreement(ballot, centres).masked_fill(distances > _REACH, -1e3).logsumexp(1)
    weights = weights * (distances.amin(1) <= _REACH)
    return heat / shares.sum().clamp(min=1) + (weights * votes).sum() / weights.sum().clamp(min=1)


def _agreement(ballot: Ballot, centres: Tensor) -> Tensor:
    """The log-density of each centre under each cell's vote: (pictures, objects, cells)."""
    misses = ((ballot.votes[:, None] - centres[:, :, None]).square().sum(3) + 1e-2).sqrt()
    return -misses / ballot.spreads[:, None] - 2 * ballot.spreads.log()[:, None]


def find_objects(ballot: Ballot) -> tuple[Tensor, Tensor]:
    """Centres (pictures, MAX_FOUND, 2), and the probability that each is an object's, highest first; 0 pads."""
    shares, places = ballot.heat.sigmoid().flatten(1), cell_places(STRIDE, ballot.heat.device).view(1, -1, 2)
    # Only the hottest cells matter, and those whose votes agree are one object's.
    shares, cells = shares.topk(16 * MAX_FOUND)
    votes = ballot.votes.gather(1, cells[..., None].expand(-1, -1, 2))
    places = places[0, cells]
    together = ((torch.cdist(votes, votes) < 1.25 * STRIDE) & (torch.cdist(places, places) < 3 * STRIDE)).float()
    pictures, centres, masses = torch.arange(len(shares), device=shares.device), [], []
    for _ in range(MAX_FOUND):
        members = together[pictures, (together @ shares[..., None])[..., 0].argmax(1)]
        taken = members * shares
        masses.append(taken.sum(1))
        centres.append((taken[..., None] * votes).sum(1) / masses[-1][:, None].clamp(min=1e-6))
        shares = shares - taken
    mass = torch.stack(masses, 1)
    return torch.stack(centres, 1), torch.sigmoid(16 * (mass - 0.35)) * (mass > _LEAST_MASS)


def object_masks(ballot: Ballot, centres: Tensor) -> Tensor:
    """(pictures, objects, cells). Each object's weights add up to 1."""
    distances = (cell_places(STRIDE, centres.device).view(1, 1, -1, 2) - centres[:, :, None]).norm(dim=3)
    # The floor under the spread keeps a few very sure cells from standing for the whole object.
    agreement = _agreement(ballot._replace(spreads=ballot.spreads + 2), centres)
    return (agreement - (distances / _BODY) ** 2 / 2).softmax(2)
