"""A cache that an instance can own."""

from collections.abc import Callable, Hashable


class BoundedCache[Key: Hashable, Result](dict[Key, Result]):
    """A dict that computes a missing entry with `function`, and is emptied at `max_size` entries.

    Unlike an `lru_cache` of a bound method, it can be pickled. Threads can share one.
    """

    def __init__(self, function: Callable[[Key], Result], max_size: int = 16_384) -> None:
        self._function, self._max_size = function, max_size

    def __missing__(self, key: Key) -> Result:
        if len(self) >= self._max_size:
            self.clear()
        result = self[key] = self._function(key)
        return result
