"""An immutable mapping. The built-in `frozendict` requires Python 3.15."""

from typing import Any, NoReturn


class FrozenDict[Item](dict[str, Item]):
    """A hashable, JSON-serializable dict whose mutating methods raise `TypeError`."""

    __slots__ = ()

    def _reject_mutation(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError("this mapping is read-only")

    __setitem__ = __delitem__ = __ior__ = _reject_mutation
    clear = pop = popitem = setdefault = update = _reject_mutation

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)


EMPTY_MAPPING: FrozenDict[Any] = FrozenDict()


def freeze_mapping[Item](items: dict[str, Item]) -> FrozenDict[Item]:
    """Return an immutable copy of `items`. All empty mappings share one instance."""
    return FrozenDict(items) if items else EMPTY_MAPPING
