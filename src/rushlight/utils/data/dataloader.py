"""The loader."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, TypeVar

from ..._core.generator import Generator
from ._collate import default_collate, default_convert
from .dataset import Dataset, TensorDataset
from .sampler import BatchSampler, RandomSampler, SequentialSampler, draw_seed

_Sample_co = TypeVar("_Sample_co", covariant=True)


class DataLoader(Generic[_Sample_co]):
    """Iterates over a dataset in batches. With `batch_size=None` it gives single samples."""

    def __init__(
        self,
        dataset: Dataset[_Sample_co],
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[list[Any]] | None = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        multiprocessing_context: object = None,
        generator: Generator | None = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
    ) -> None:
        if num_workers != 0:
            error = ValueError if num_workers < 0 else NotImplementedError
            raise error(f"num_workers={num_workers}: worker processes are not supported yet, so it must be 0")
        for_workers = timeout, multiprocessing_context, prefetch_factor, persistent_workers
        if for_workers != (0, None, None, False):
            raise ValueError(
                f"timeout, multiprocessing_context, prefetch_factor and persistent_workers need workers: {for_workers}"
            )
        self.timeout, self.worker_init_fn = timeout, worker_init_fn
        if sampler is not None and shuffle:
            raise ValueError("sampler option is mutually exclusive with shuffle")
        if batch_sampler is not None and (batch_size != 1 or shuffle or sampler is not None or drop_last):
            raise ValueError(
                "batch_sampler option is mutually exclusive with batch_size, shuffle, sampler, and drop_last"
            )
        if batch_size is None and drop_last:
            raise ValueError("batch_size=None makes no batches, so it is mutually exclusive with drop_last")
        source: Any = dataset
        if sampler is None:
            sampler = RandomSampler(source, generator=generator) if shuffle else SequentialSampler(source)
        self.batch_size = batch_size if batch_sampler is None else None
        if batch_sampler is None and batch_size is not None:
            batch_sampler = BatchSampler(sampler, batch_size, drop_last)
        self.dataset, self.sampler, self.batch_sampler = dataset, sampler, batch_sampler
        self.collate_fn: Callable[[Any], Any] = collate_fn or (
            default_convert if batch_sampler is None else default_collate
        )
        self.num_workers, self.pin_memory, self.drop_last, self.generator = (
            num_workers,
            pin_memory,
            drop_last,
            generator,
        )

    def _keys(self) -> Any:
        return self.sampler if self.batch_sampler is None else self.batch_sampler

    def __len__(self) -> int:
        return len(self._keys())

    def __iter__(self) -> Iterator[Any]:
        keys = iter(self._keys())
        # PyTorch draws a seed for its workers here even if it has none, and later draws depend on that.
        draw_seed(self.generator)
        return _Epoch(self, keys)

    def _fetch(self, key: Any) -> Any:
        dataset = self.dataset
        if self.batch_sampler is None:
            return self.collate_fn(dataset[key])
        if type(dataset) is TensorDataset and self.collate_fn is default_collate and set(map(type, key)) == {int}:
            return list(dataset[list(key)])
        fetch_many = getattr(dataset, "__getitems__", None)
        return self.collate_fn(fetch_many(key) if fetch_many else [dataset[index] for index in key])


class _Epoch(Iterator[Any]):
    """One pass over a loader. It has a length, which progress bars ask for."""

    def __init__(self, loader: DataLoader[Any], keys: Iterator[Any]) -> None:
        self._loader, self._keys = loader, keys

    def __next__(self) -> Any:
        return self._loader._fetch(next(self._keys))

    def __len__(self) -> int:
        return len(self._loader)
