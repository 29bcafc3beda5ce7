"""Things built once for all the threads that want them."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any


class BuiltOnce:
    """Keeps the `capacity` values last used, so memory does not grow with the candidates."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._lock = threading.Lock()
        self._entries: OrderedDict[Hashable, tuple[threading.Lock, list[Any]]] = OrderedDict()

    def __call__(self, key: Hashable, build: Callable[[], Any]) -> Any:
        with self._lock:
            building, built = self._entries.setdefault(key, (threading.Lock(), []))
            self._entries.move_to_end(key)
            if len(self._entries) > self._capacity:
                self._entries.popitem(last=False)
        with building:
            if not built:
                built.append(build())
            return built[0]

    def discard(self, chosen: Callable[[Any], bool] = lambda value: True) -> None:
        """Forget the chosen values. A thread that is using one still has it."""
        with self._lock:
            for key, (_, built) in list(self._entries.items()):
                if built and chosen(built[0]):
                    del self._entries[key]
