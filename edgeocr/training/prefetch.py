"""Work done ahead in other processes, since one core cannot keep a GPU busy."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, TypeVar

import cv2
from torch.utils.data import DataLoader

from edgeocr.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")


class Prefetcher(Generic[Item, Result]):
    """`map`, in order, on forked workers that last as long as this object. They must not use CUDA.

    With no workers it is `map` itself.
    """

    def __init__(self, work: Callable[[Item], Result], workers: int, pins: bool = False) -> None:
        self._work = work
        self._items: list[Item] = []
        self._loader: Iterable[Result | InputError] | None = None
        if workers:
            # A forked process has none of the threads that OpenCV would wait for.
            cv2.setNumThreads(0)
            self._loader = DataLoader(
                _Calls(work),  # type: ignore[arg-type]
                batch_size=None,
                sampler=self._items,
                num_workers=workers,
                collate_fn=lambda result: result,
                pin_memory=pins,
                multiprocessing_context="fork",
                persistent_workers=True,
            )

    def map(self, items: Iterable[Item]) -> Iterator[Result]:
        if self._loader is None:
            yield from map(self._work, items)
            return
        self._items[:] = items
        for result in self._loader:
            if isinstance(result, InputError):
                raise result
            yield result


class _Calls:
    def __init__(self, work: Callable[[Any], object]) -> None:
        self._work = work

    def __getitem__(self, item: object) -> object:
        try:
            return self._work(item)
        except InputError as error:  # Raised, DataLoader would put a traceback in its message.
            return error
