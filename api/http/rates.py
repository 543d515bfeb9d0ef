"""Token buckets, for the event loop's thread alone."""

import time
from collections import OrderedDict
from collections.abc import Callable, Hashable

_MAX_BUCKETS = 50_000


class Buckets:
    def __init__(
        self, per_second: float, burst: int, timer: Callable[[], float] = time.monotonic
    ) -> None:
        self._per_second, self._burst, self._timer = per_second, burst, timer
        self._levels: OrderedDict[Hashable, tuple[float, float]] = OrderedDict()

    def wait_seconds(self, key: Hashable) -> float:
        """How long until this key may spend again; 0 if it may now."""
        return max(1 - self._level(key), 0) / self._per_second

    def spend(self, key: Hashable) -> None:
        self._levels[key] = self._level(key) - 1, self._timer()
        self._levels.move_to_end(key)
        if len(self._levels) > _MAX_BUCKETS:
            self._levels.popitem(last=False)

    def _level(self, key: Hashable) -> float:
        if key not in self._levels:
            return self._burst
        level, then = self._levels[key]
        return min(level + (self._timer() - then) * self._per_second, self._burst)
