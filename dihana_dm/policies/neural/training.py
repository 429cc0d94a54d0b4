"""The training loop of the autoencoder and of the dialog network."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel

from dihana_dm.policies.neural.settings import Settings
from dihana_dm.utils.progress import track_progress


@contextmanager
def fork_random_state(seed: int) -> Iterator[np.random.Generator]:
    """Seed torch and yield a numpy generator from `seed`; restore torch's random state on exit."""
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        yield np.random.default_rng(seed)


def split_items[Item](
    items: Sequence[Item], validation_fraction: float, rng: np.random.Generator
) -> tuple[list[Item], list[Item]]:
    """Shuffle `items` with `rng`, and return the training part and the validation part."""
    shuffled = [items[index] for index in rng.permutation(len(items))]
    validation_count = int(validation_fraction * len(items))
    return shuffled[validation_count:], shuffled[:validation_count]


def iter_batches[Item: Sized](
    items: Sequence[Item], batch_size: int, rng: np.random.Generator
) -> Iterator[list[Item]]:
    """Yield batches of `items` in random order, bucketed by length to reduce padding."""
    order = np.argsort([len(item) for item in items] * rng.uniform(0.8, 1.2, len(items)))
    for start in rng.permutation(range(0, len(items), batch_size)):
        yield [items[index] for index in order[start : start + batch_size]]


def train_model(
    model: nn.Module,
    iter_losses: Callable[[], Iterator[Tensor]],
    compute_validation_loss: Callable[[], float] | None,
    settings: Settings,
) -> None:
    """Train with Adam and early stopping, and keep the weights of the best epoch.

    The model trains on a GPU if one is available. It ends frozen on the CPU, where a single turn
    has lower latency.

    Args:
        model: The module to update in place.
        iter_losses: Yields the loss of each batch of one epoch.
        compute_validation_loss: Called after each epoch. If None, the last epoch is kept.
        settings: The optimizer's and the stopping rule's hyperparameters.
    """
    model.to("cuda" if torch.cuda.is_available() else "cpu")
    optimizer = torch.optim.Adam(model.parameters(), settings.learning_rate, fused=True)
    best_loss, best_epoch, best_weights = math.inf, 0, model.state_dict()
    for epoch in _iter_epochs(model, settings):
        model.train()
        averaged = AveragedModel(model) if settings.average_weights else None
        for loss in iter_losses():
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            nn.utils.clip_grad_norm_(model.parameters(), settings.clip_norm)
            optimizer.step()
            if averaged:
                averaged.update_parameters(model)
        if averaged:
            model.load_state_dict(averaged.module.state_dict())
        model.eval()
        with torch.no_grad():
            validation_loss = compute_validation_loss() if compute_validation_loss else -epoch
        if validation_loss < best_loss:
            best_loss, best_epoch = validation_loss, epoch
            best_weights = copy.deepcopy(model.state_dict())
        if epoch == best_epoch + settings.patience:
            break
    model.load_state_dict(best_weights)
    model.cpu().requires_grad_(False).zero_grad()


def _iter_epochs(model: nn.Module, settings: Settings) -> Iterable[int]:
    epochs = range(1, settings.epochs + 1)
    if not settings.progress:
        return epochs
    return track_progress(epochs, f"Training {type(model).__name__}, epochs", settings.epochs)
