"""Decide where one step ends and the next begins.

A step is what the user marks as one; else an optimizer update; else a pass, from one batch or model call to the next.
Passes are recorded until a better kind turns up, and the reader keeps a process's best kind.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

from .clock import Clock
from .tally import Tally

MARKED, UPDATE, MARKED_OTHER, PASS = "marked", "update", "marked_other", "pass"


class Boundaries:
    def __init__(self, clock: Clock, cut: Callable[[], Tally], emit: Callable[[Tally, bool], None]) -> None:
        """`emit` also learns whether the step is of the kind that the run will be judged by."""
        self._clock, self._cut, self._emit = clock, cut, emit
        self.kind = PASS
        self._optimizers = 0
        self._held: list[Tally] = []  # updates that another optimizer may still add to
        self._updated: set[int] = set()
        self._loaders: set[int] = set()
        self._models: set[int] = set()
        self._iterator: Callable[[], Any] = type(None)
        self._learning = False

    @property
    def is_regular(self) -> bool:
        """Whether each update ends a step."""
        return self.kind == UPDATE and self._optimizers <= 1

    def optimizer_made(self) -> None:
        self._optimizers += 1
        self._release()

    def fetching(self, loader: int) -> None:
        if loader in self._loaders:
            self._end_pass()

    def fetched(self, loader: int, iterator: Any) -> None:
        if self.kind == PASS:
            self._loaders.add(loader)
            self._iterator = weakref.ref(iterator)

    def calling(self, model: int) -> None:
        if self.kind == PASS:
            if model in self._models and not (self._loaders and self._iterator()):
                self._end_pass()
            self._models.add(model)

    def learning(self) -> None:
        self._learning = True

    def _end_pass(self) -> None:
        if self.kind == PASS and not (self._learning and self._optimizers):  # else gradients are accumulating
            self._emit(self._take(PASS), not self._optimizers)

    def updated(self, optimizer: int) -> None:
        """Several optimizers make one step, until one of them updates again."""
        if self.kind == MARKED:
            return
        self.kind = UPDATE
        tally = self._take(UPDATE)
        if self._optimizers <= 1:
            self._emit(tally, True)
            return
        if optimizer in self._updated:
            self._release()
        tally.count = int(not self._held)
        self._held.append(tally)
        self._updated.add(optimizer)

    def _release(self) -> None:
        held, self._held, self._updated = self._held, [], set()
        for part in held[1:]:
            held[0].join(part)
        if held:
            self._emit(held[0], True)

    def marking(self, is_training: bool) -> None:
        if is_training or self.kind == PASS:
            self.kind = MARKED if is_training else MARKED_OTHER

    def marked(self, is_training: bool) -> None:
        if is_training or self.kind == MARKED_OTHER:
            self._emit(self._take(self.kind), is_training or not self._optimizers)

    def finish(self) -> None:
        self._release()
        if self.kind == PASS and (self._models or self._loaders):
            self._clock.skip()  # what follows the last pass is no part of it
            self._emit(self._take(PASS), False)

    def _take(self, kind: str) -> Tally:
        self._loaders, self._models, self._learning = set(), set(), False
        tally = self._cut()
        tally.kind = kind
        return tally
