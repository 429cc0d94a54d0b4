"""Trains a dialog network on encoded dialogs."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from dihana_dm.policies.neural.counterfeit import CounterfeitSampler
from dihana_dm.policies.neural.network import NO_TARGET, EncodedTurn, HcnNetwork
from dihana_dm.policies.neural.settings import Settings
from dihana_dm.policies.neural.training import iter_batches, split_items, train_model

_VALIDATION_BATCH_SIZE = 64

type _Batch = list[list[EncodedTurn]]


def train_network(
    network: HcnNetwork,
    dialogs: Sequence[list[EncodedTurn]],
    sampler: CounterfeitSampler | None,
    settings: Settings,
    rng: np.random.Generator,
) -> None:
    """Minimize the cross-entropy of the turns that have a target.

    Args:
        network: The network to update in place.
        dialogs: The encoded turns of each dialog.
        sampler: Adds counterfeit turns: anew in each epoch for training, and once for validation.
        settings: The hyperparameters.
        rng: The source of the split, the batch order and the counterfeits.
    """

    def add_counterfeits(subset: _Batch) -> _Batch:
        return [sampler.insert_turns(dialog, rng) for dialog in subset] if sampler else subset

    def compute_loss(batch: _Batch) -> Tensor:
        logits, _ = network(batch)
        targets = torch.tensor([turn.target for dialog in batch for turn in dialog])
        return nn.functional.cross_entropy(
            logits, targets.to(logits.device), ignore_index=NO_TARGET
        )

    def iter_losses() -> Iterator[Tensor]:
        return map(compute_loss, iter_batches(add_counterfeits(training), settings.batch_size, rng))

    def compute_validation_loss() -> float:
        losses = [compute_loss(batch).item() for batch in validation_batches]
        turn_counts = [sum(map(len, batch)) for batch in validation_batches]
        return float(np.average(losses, weights=turn_counts))

    labeled = [dialog for dialog in dialogs if any(turn.target != NO_TARGET for turn in dialog)]
    training, validation = split_items(labeled, settings.held_out, rng)
    validation = add_counterfeits(validation)
    validation_batches = list(iter_batches(validation, _VALIDATION_BATCH_SIZE, rng))
    train_model(network, iter_losses, compute_validation_loss if validation else None, settings)
