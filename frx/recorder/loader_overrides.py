"""In a trial of `frx tune`: change how the script's DataLoaders are made, and see how they really run."""

from __future__ import annotations

import contextlib
import inspect
import random
import sys
import weakref
import zlib
from typing import Any

from .events import EventLog
from .frames import user_places
from .patching import Function, replace

LOADER_SETTINGS = ("num_workers", "prefetch_factor", "persistent_workers", "pin_memory", "batch_size")
_WATCHED_FETCHES = 8
_UNKNOWN_PLACE = ("", 0)


class LoaderOverrides:
    def __init__(self, torch: Any, tune: dict[str, Any], log: EventLog) -> None:
        self._torch = torch
        self._log = log
        self._wanted = {name: value for name, value in tune["apply"].items() if name in LOADER_SETTINGS}
        self._places = {tuple(place) for place in tune["loaders"]}
        self._by_dataset: dict[int, Any] = {}
        self._iterators: dict[Any, Any] = {}
        self._fetches = 0
        self.seen: dict[Any, dict[str, Any]] = {}  # by the line that made the loader
        data = torch.utils.data
        replace(data, "DataLoader.__init__", self._made)
        replace(data, "dataloader._BaseDataLoaderIter.__init__", self._started)
        replace(data, "dataloader._BaseDataLoaderIter.__next__", self._counted)
        if self._wanted.get("persistent_workers"):
            replace(data, "dataloader._MultiProcessingDataLoaderIter._reset", self._restarted)
        replace(data, "_utils.fetch._MapDatasetFetcher.fetch", self._aligned if tune["align"] else self._watched)

    def _made(self, original: Function) -> Function:
        signature = inspect.signature(original)

        def made(loader: Any, /, *arguments: Any, **options: Any) -> None:
            caller = sys._getframe(1)
            found = user_places(caller, 3)
            file, line, function = found[0] if found else (*_UNKNOWN_PLACE, None)
            place = (file, line)
            with contextlib.suppress(TypeError):  # the original will say what is wrong
                given = dict(signature.bind(loader, *arguments, **options).arguments)
                dataset = given["dataset"]
                if function != caller.f_code.co_name:  # a library rebuilds the user's loader
                    place = self._by_dataset.get(id(dataset), place)
                self._by_dataset[id(dataset)] = place
                if place in self._places and self._wanted:
                    given.pop(next(iter(given)))  # self
                    arguments = ()
                    options = {**given, **self._allowed(given)}
            original(loader, *arguments, **options)
            loader._frx_place = place
            loader._frx_callers = [(file, line) for file, line, _ in found[1:]]

        return made

    def _allowed(self, given: dict[str, Any]) -> dict[str, Any]:
        """Return the wanted settings that a loader with these arguments can take."""
        refused: set[str] = set()
        if isinstance(given["dataset"], self._torch.utils.data.IterableDataset):  # each worker would yield all of it
            refused |= {"num_workers", "persistent_workers"}
        if given.get("batch_sampler") is not None or given.get("batch_size", 1) is None:
            refused.add("batch_size")
        return {name: value for name, value in self._wanted.items() if name not in refused}

    def _started(self, original: Function) -> Function:
        def started(iterator: Any, loader: Any, *arguments: Any, **options: Any) -> None:
            original(iterator, loader, *arguments, **options)
            place = iterator._frx_place = getattr(loader, "_frx_place", _UNKNOWN_PLACE)
            seen = self.seen.setdefault(
                place, {"place": place, "fetched": 0, "callers": getattr(loader, "_frx_callers", [])}
            )
            seen.update({name: getattr(loader, name, None) for name in LOADER_SETTINGS})
            seen["pin_memory"] = bool(getattr(iterator, "_pin_memory", False))  # false without a GPU
            seen["batch_size"] = getattr(loader.batch_sampler, "batch_size", None)
            seen["iterable"] = isinstance(loader.dataset, self._torch.utils.data.IterableDataset)
            with contextlib.suppress(Exception):
                seen["batches"] = None if seen["iterable"] else len(loader)
            self._iterators[place] = weakref.ref(iterator)

        return started

    def _counted(self, original: Function) -> Function:
        def counted(iterator: Any) -> Any:
            batch = original(iterator)
            if seen := self.seen.get(getattr(iterator, "_frx_place", None)):
                seen["fetched"] += 1
            return batch

        return counted

    def backlog(self) -> tuple[int, int]:
        """Return the batches that workers were asked for and have not finished, and those delivered so far."""
        owed = 0
        for reference in self._iterators.values():
            with contextlib.suppress(AttributeError, NotImplementedError, OSError):
                owed += reference()._tasks_outstanding - reference()._data_queue.qsize()
        return owed, sum(seen["fetched"] for seen in self.seen.values())

    def _restarted(self, original: Function) -> Function:
        def restarted(iterator: Any, loader: Any, first_iter: bool = False) -> None:
            # New workers would have drawn a seed here. Without it, every later shuffle would differ.
            if not first_iter and getattr(loader, "_frx_place", None) in self._places:
                self._torch.empty((), dtype=self._torch.int64).random_(generator=loader.generator)
            original(iterator, loader, first_iter)

        return restarted

    def _watched(self, original: Function) -> Function:
        """Wrap a fetch so that it reports whether the dataset draws random numbers."""

        def watched(fetcher: Any, indices: Any) -> Any:
            self._fetches += 1
            if self._fetches > _WATCHED_FETCHES:
                return original(fetcher, indices)
            before = self._fingerprint()
            batch = original(fetcher, indices)
            if self._fingerprint() != before:
                self._log.write("setting", draws_random=True)
            return batch

        return watched

    def _generators(self) -> list[tuple[Function, Function, Function]]:
        """Return the functions that read, restore and seed each global random generator."""
        default = self._torch.default_generator
        generators: list[tuple[Function, Function, Function]] = [
            (default.get_state, default.set_state, default.manual_seed),
            (random.getstate, random.setstate, random.seed),
        ]
        if numpy := sys.modules.get("numpy.random"):
            generators.append((numpy.get_state, numpy.set_state, numpy.seed))
        return generators

    def _fingerprint(self) -> list[Any]:
        """Return the generators' states, in a form that can be compared."""
        of_torch, of_python, *of_numpy = (read() for read, _, _ in self._generators())
        return [of_torch.tolist(), of_python, *((keys.tolist(), position) for _, keys, position, *_ in of_numpy)]

    def _aligned(self, original: Function) -> Function:
        """Wrap a fetch so that its indices seed it.

        Random augmentation then gives a batch the same values in any process, and the losses can be compared.
        """

        def aligned(fetcher: Any, indices: Any) -> Any:
            generators = self._generators()
            states = [read() for read, _, _ in generators]
            for _, _, seed in generators:
                seed(zlib.crc32(repr(indices).encode()))
            try:
                return original(fetcher, indices)
            finally:
                for at, (_, restore, _) in enumerate(generators):
                    restore(states[at])

        return aligned
