"""The use of a `Database` in a call.

`schema` relates the task to the table, and `memory` records what was offered. In a turn,
`utterances` finds "the first one" in the text, `references` resolves it before the tracker runs,
`requests` adds the search that its values imply, `row_names` refuses a name that no row has,
`filters` and `search` select the row under discussion, and `grounding` keeps the answer consistent
with it. `stage` connects them to the pipeline.
"""

import sys
from typing import TYPE_CHECKING, TypeGuard

from dihana_dm.backends.domains import DomainBackends
from dihana_dm.errors import InputError

if TYPE_CHECKING:
    from dihana_dm.backends.database import Database
    from dihana_dm.backends.protocol import Backend
    from dihana_dm.pipeline.domains.offers import DomainOfferStage
    from dihana_dm.pipeline.model import Model
    from dihana_dm.pipeline.offers.stage import OfferStage


def is_database(backend: Backend | None) -> TypeGuard[Database]:
    """Return whether `backend` is a `Database`, without the cost of importing that class."""
    module = sys.modules.get("dihana_dm.backends.database")
    return module is not None and isinstance(backend, module.Database)


def has_tables(backend: Backend | None) -> TypeGuard[Database | DomainBackends]:
    """Return whether `backend` is a `Database`, or has one for some domain."""
    if isinstance(backend, DomainBackends):
        return any(map(is_database, backend.backends.values()))
    return is_database(backend)


def create_offer_stage(
    model: Model, backend: Backend | None
) -> OfferStage | DomainOfferStage | None:
    """Return the stage for `backend` if it is a `Database` or `DomainBackends`, or else None.

    Raises:
        InputError: If a table lacks an attribute that a search of `model` requires, or the
            backend does not fit the task's domains.
    """
    if isinstance(backend, DomainBackends):
        from dihana_dm.pipeline.domains.offers import DomainOfferStage

        return DomainOfferStage(model, backend)
    if not is_database(backend):
        return None
    if domains := model.task.domains:
        raise InputError(
            f"{backend.location}: one table cannot serve the domains {', '.join(domains)}; pass "
            "--database DIRECTORY with a file for each, or backend=DomainBackends({...})"
        )
    from dihana_dm.pipeline.offers.stage import OfferStage

    return OfferStage(model, backend)
