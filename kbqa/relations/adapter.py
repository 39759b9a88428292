"""The representation adapter of Wu et al. (2019): a map from a graph's relation vectors to those a detector wants.

Fine-tuning moves only the vectors of relations that have questions. The map learns that move, and so can apply it
to every relation.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

DROPOUT = 0.2
CRITIC_LIMIT = 0.1


class Adapter(nn.Module):
    def __init__(self, dimension: int, random: bool = False) -> None:
        """The map starts as the identity, unless `random`."""
        super().__init__()
        self.forth, self.back = nn.Linear(dimension, dimension), nn.Linear(dimension, dimension)
        # With no activation, a critic could compare only the means of the two sets of vectors.
        self.critic = nn.Sequential(nn.Linear(dimension, dimension), nn.LeakyReLU(0.2), nn.Linear(dimension, 1))
        self.clip_critic()
        if not random:
            for layer in (self.forth, self.back):
                nn.init.eye_(layer.weight)
                nn.init.zeros_(layer.bias)

    def forward(self, vectors: Tensor) -> Tensor:
        return self.forth(functional.dropout(vectors, DROPOUT, self.training)).float()

    def mse_loss(self, vectors: Tensor, targets: Tensor) -> Tensor:
        return functional.mse_loss(self(vectors), targets)

    def adversarial_loss(self, vectors: Tensor) -> Tensor:
        return -self.critic(self(vectors)).float().mean()

    def critic_loss(self, vectors: Tensor, targets: Tensor) -> Tensor:
        """The Wasserstein critic's (Arjovsky et al. 2017)."""
        return self.critic(self(vectors).detach()).float().mean() - self.critic(targets).float().mean()

    def reconstruction_loss(self, vectors: Tensor) -> Tensor:
        return functional.mse_loss(self.back(self(vectors)).float(), vectors)

    @torch.no_grad()
    def clip_critic(self) -> None:
        for parameter in self.critic.parameters():
            parameter.clamp_(-CRITIC_LIMIT, CRITIC_LIMIT)
