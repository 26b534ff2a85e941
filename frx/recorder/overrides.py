"""In a trial of `frx tune`: apply a candidate's settings, and report what was really in force."""

from __future__ import annotations

import os
import random
import sys
from threading import get_ident
from types import FrameType
from typing import Any

from .clock import WAITS
from .frames import own_path, user_places
from .imports import when_imported
from .journal import rank
from .loader_overrides import LoaderOverrides
from .patching import Function, replace
from .recorder import Recorder
from .tally import Tally

ALLOCATOR = "PYTORCH_CUDA_ALLOC_CONF"
_MOST_MODELS = 8
_MOST_FILES = 300


class Overrides:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._tune = recorder.settings["tune"]
        self._wanted = self._tune["apply"]
        self._torch: Any = None
        self._models: dict[int, dict[str, Any]] = {}
        self._backlogs: list[tuple[int, int]] = []
        self._is_inside = False  # a model's call, so the modules that it calls are its layers
        self._is_applied = False
        self._autocast = "off"
        # A script that seeds itself overrides these. One that does not gets the same losses in every trial.
        self._seed = rank() or 0
        random.seed(self._seed)
        when_imported("numpy.random", lambda module: module.seed(self._seed))
        when_imported("torch", self._install)

    def _install(self, torch: Any) -> None:
        self._torch = torch
        torch.manual_seed(self._seed)
        self._loaders = LoaderOverrides(torch, self._tune, self._recorder.log)
        replace(torch, "nn.Module.__call__", self._module_call)

    def _apply(self) -> None:
        """Set torch's global switches. This is done as the loop starts, to come after the script's own settings."""
        self._is_applied = True
        torch = self._torch
        wanted = self._wanted
        if "threads" in wanted:
            torch.set_num_threads(wanted["threads"])
        if "cudnn_benchmark" in wanted:
            torch.backends.cudnn.benchmark = wanted["cudnn_benchmark"]
        if "matmul_precision" in wanted:
            torch.set_float32_matmul_precision(wanted["matmul_precision"])

    def _module_call(self, original: Function) -> Function:
        recorder = self._recorder

        def call(module: Any, /, *arguments: Any, **options: Any) -> Any:
            if recorder.compiling() or self._is_inside or get_ident() != recorder.thread:
                return original(module, *arguments, **options)
            if recorder.clock.phase in WAITS or recorder.in_backward:
                return original(module, *arguments, **options)
            self._is_inside = True
            try:
                model = self._models.get(id(module)) or self._note_model(module, sys._getframe(1))
                if not model or "autocast" not in self._wanted:
                    return original(module, *arguments, **options)
                precision = getattr(self._torch, self._wanted["autocast"])
                with self._torch.autocast(model["device"], precision):
                    result = original(module, *arguments, **options)
                    self._autocast = self._wanted["autocast"] if self._is_casting(model["device"]) else "off"
                return result.float() if getattr(result, "dtype", None) is precision else result
            finally:
                self._is_inside = False

        return call

    def _is_casting(self, device: str) -> bool:
        try:
            return bool(self._torch.is_autocast_enabled(device))
        except TypeError:  # before torch 2.4
            return bool(self._torch.is_autocast_cpu_enabled() if device == "cpu" else self._torch.is_autocast_enabled())

    def _note_model(self, module: Any, caller: FrameType) -> dict[str, Any] | None:
        """Describe a module that the loop calls, and compile it if wanted. One without parameters is no model."""
        if not self._is_applied:
            self._apply()
        parameter = next(module.parameters(), None)
        if parameter is None or len(self._models) >= _MOST_MODELS:
            return None
        scopes = (caller.f_locals, caller.f_globals) if own_path(caller.f_code.co_filename) else ()
        model = self._models[id(module)] = {
            "place": next((place[:2] for place in user_places(caller, 1)), ("", 0)),
            "variable": next((name for scope in scopes for name, value in scope.items() if value is module), None),
            "kind": type(module).__name__,
            "is_torchs": type(module).__module__.startswith("torch."),
            "device": parameter.device.type,
            "convolutions": any(isinstance(one, self._torch.nn.modules.conv._ConvNd) for one in module.modules()),
        }
        if self._is_casting(parameter.device.type):
            self._autocast = "on"
        if "compile" in self._wanted:
            self._compile(module, model["is_torchs"])
        return model

    def _compile(self, module: Any, is_torchs: bool) -> None:
        __import__("torch._inductor.config")
        self._torch._inductor.config.fallback_random = True  # or dropout would draw other numbers than before
        if is_torchs:  # .compile() passes over torch's own classes, such as Sequential
            module.forward = self._torch.compile(module.forward, mode=self._wanted["compile"])
        else:
            module.compile(mode=self._wanted["compile"])

    def step_ends(self, number: int, tally: Tally) -> None:
        """At the edges of the time measured, charge the work that is still queued to the steps that queued it."""
        if self._torch and not self._is_applied:
            self._apply()
        if self._torch and number in self._tune["edges"]:
            clock = self._recorder.clock
            clock.settle()
            if self._recorder.journal.timer:
                tally.duration += self._recorder.journal.timer.drain()
            self._backlogs.append(self._loaders.backlog())
            clock.skip()

    def report(self) -> None:
        """Write the settings that were in force, and what was seen of the job."""
        if not (torch := self._torch):
            return
        counters = getattr(sys.modules.get("torch._dynamo.utils"), "counters", None)
        is_compiled = bool(counters and counters["stats"]["unique_graphs"])
        timer = self._recorder.journal.timer
        try:
            precision = torch.get_float32_matmul_precision()
        except RuntimeError:  # the script uses the newer, finer switches
            precision = None
        values = {
            "now.threads": torch.get_num_threads(),
            "now.cudnn_benchmark": torch.backends.cudnn.benchmark,
            "now.matmul_precision": precision,
            "now.allocator": os.environ.get(ALLOCATOR, "") if timer else None,
            "now.compile": self._wanted.get("compile", "on") if is_compiled else "off",
            "now.autocast": self._autocast,
            "job.uses_gpu": timer is not None,
            "job.models": bool(self._models),
            "job.convolutions": any(model["convolutions"] for model in self._models.values()),
            "job.compiled": is_compiled,
            "job.deterministic": torch.backends.cudnn.deterministic or torch.are_deterministic_algorithms_enabled(),
            "gpu.cc": timer.capability() if timer else None,
        }
        names = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
        files = [path for name in names if isinstance(name, str) and os.path.isfile(name) and (path := own_path(name))]
        self._recorder.log.write(
            "setting",
            values=values,
            loaders=list(self._loaders.seen.values()),
            models=list(self._models.values()),
            backlogs=self._backlogs,
            script=own_path(getattr(sys.modules["__main__"], "__file__", "<none>")),
            files=files[:_MOST_FILES],
        )
