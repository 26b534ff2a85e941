"""Stay out of CUDA graph captures, and count replays. A job that replays a graph calls no module and no optimizer."""

from __future__ import annotations

from threading import get_ident
from typing import Any

from .patching import Function, replace
from .recorder import Recorder


class GraphHooks:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._captured: list[int] = []  # the graphs whose capture is under way
        self._optimizers: dict[int, int] = {}  # by graph, the optimizer whose update it holds

    def install(self, torch: Any) -> None:
        replace(torch, "cuda.CUDAGraph.capture_begin", self._begin)
        replace(torch, "cuda.CUDAGraph.capture_end", self._end)
        replace(torch, "cuda.CUDAGraph.replay", self._replay)

    def note_update(self, optimizer: int) -> None:
        """Take note of an update that is being captured. Each replay of that graph then ends a step."""
        for graph in self._captured:
            self._optimizers.setdefault(graph, optimizer)

    def _set_capturing(self, graph: int, is_capturing: bool) -> None:
        self._captured = [other for other in self._captured if other != graph]
        if is_capturing:
            self._captured.append(graph)
        self._recorder.captures = len(self._captured)

    def _begin(self, original: Function) -> Function:
        def begin(graph: Any, *arguments: Any, **options: Any) -> Any:
            self._recorder.window.has_graphs = True
            self._optimizers.pop(id(graph), None)
            self._set_capturing(id(graph), True)
            try:
                return original(graph, *arguments, **options)
            except BaseException:
                self._set_capturing(id(graph), False)
                raise

        return begin

    def _end(self, original: Function) -> Function:
        def end(graph: Any, *arguments: Any, **options: Any) -> Any:
            try:
                return original(graph, *arguments, **options)
            finally:
                self._set_capturing(id(graph), False)

        return end

    def _replay(self, original: Function) -> Function:
        recorder = self._recorder

        def replay(graph: Any, *arguments: Any, **options: Any) -> Any:
            if recorder.compiling() or get_ident() != recorder.thread or recorder.is_off_limits():
                return original(graph, *arguments, **options)
            if not recorder.journal.timer:
                recorder.saw_gpu()
            is_timed = recorder.idle and not recorder.step_sampler
            entered = is_timed and recorder.enter_model("replay", id(graph), None)
            try:
                result = original(graph, *arguments, **options)
            finally:
                if entered:
                    recorder.leave()
            if id(graph) in self._optimizers:
                recorder.updated(self._optimizers[id(graph)])
            return result

        return replay
