"""Wrap the few functions of torch and its neighbours through which every loop passes.

Each wrapper first asks whether dynamo is tracing it, and then only calls the original, so compiled graphs stay whole.
"""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Callable, Iterator
from threading import get_ident
from typing import Any

from .clock import OTHER
from .imports import when_imported
from .patching import Function, hide_from_dynamo, replace
from .recorder import Recorder

_COLLECTIVES = "all_reduce all_gather all_gather_into_tensor all_gather_object reduce_scatter_tensor barrier broadcast"
# module, attribute, phase, and the name that a report gives the call
_WAITS = [
    ("torch", "save", "checkpoint", "torch.save"),
    ("torch", "serialization.save", "checkpoint", "torch.save"),
    ("torch", "cuda.synchronize", "sync", "torch.cuda.synchronize"),
    ("torch", "utils.data.DataLoader.__iter__", "input", "DataLoader"),
    ("torch", "nn.parallel.DistributedDataParallel._distributed_broadcast_coalesced", "communication", "broadcast"),
    *(("torch", f"distributed.{name}", "communication", name) for name in _COLLECTIVES.split()),
    ("torch._dynamo.convert_frame", "_compile", "compile", "torch.compile"),
    ("torch.distributed.checkpoint", "save", "checkpoint", "torch.distributed.checkpoint.save"),
    ("safetensors.torch", "save_file", "checkpoint", "safetensors"),
    ("transformers.trainer", "Trainer._save_checkpoint", "checkpoint", "Trainer"),
    ("lightning.pytorch.trainer.trainer", "Trainer.save_checkpoint", "checkpoint", "Trainer.save_checkpoint"),
    ("pytorch_lightning.trainer.trainer", "Trainer.save_checkpoint", "checkpoint", "Trainer.save_checkpoint"),
]


def hook_torch(recorder: Recorder) -> None:
    hooks = _Hooks(recorder)

    def on(module: str, action: Callable[[Any], None]) -> None:
        def safely(imported: Any) -> None:
            try:
                action(imported)
            except Exception as error:
                recorder.fail(error)

        when_imported(module, safely)

    on("torch", hooks.install)
    for module, path, phase, call in _WAITS:
        on(module, functools.partial(replace, path=path, make=functools.partial(hooks.wait, phase, call)))
    on("torch", _unify_save)
    on("torch._dynamo.eval_frame", hide_from_dynamo)


def _unify_save(torch: Any) -> None:
    torch.save = torch.serialization.save  # pickle finds a function by its own module


class _Hooks:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._scaled = self._distributed = False
        self._stepping: list[None] = []
        self._exporting: list[None] = []

    def install(self, torch: Any) -> None:
        self._torch = torch
        tests = (
            getattr(getattr(torch, "compiler", None), "is_dynamo_compiling", None),
            torch._utils.__dict__.get("is_compiling"),
        )
        self._recorder.compiling = next(filter(None, tests), bool)
        hooks: Any = (
            ("nn.Module.__call__", self._module_call),
            ("autograd.backward", self._backward),
            (
                "amp.GradScaler.scale"
                if hasattr(getattr(torch, "amp", 0), "GradScaler")
                else "cuda.amp.GradScaler.scale",
                self._scale,
            ),
            ("utils.data.dataloader._BaseDataLoaderIter.__next__", self._next),
            ("optim.Optimizer._patch_step_function", self._optimizer_made),
            ("optim.Optimizer._hook_for_profile", self._optimizer_made),
            ("autograd.profiler.profile.__init__", self._profiler_made),
            ("autograd.profiler.emit_nvtx.__init__", self._profiler_made),
            ("profiler.profile.__init__", self._profiler_made),
            ("profiler.profile.export_chrome_trace", self._export),
            ("autograd.profiler.profile.export_chrome_trace", self._export),
            *((f"Tensor.{name}", functools.partial(self._read, name)) for name in ("item", "tolist", "cpu")),
            *((f"Tensor.{name}", functools.partial(self._move, name)) for name in ("to", "cuda")),
        )
        for path, make in hooks:
            replace(torch, path, make)

    def wait(self, phase: str, call: str, original: Function) -> Function:
        recorder = self._recorder

        def waiting(*arguments: Any, **options: Any) -> Any:
            if recorder.compiling() or not recorder.enter(phase, call):
                return original(*arguments, **options)
            try:
                return original(*arguments, **options)
            finally:
                recorder.leave()

        return waiting

    def _read(self, name: str, original: Function) -> Function:
        recorder, waiting = self._recorder, self.wait("sync", f".{name}()", original)

        def read(tensor: Any, /, *arguments: Any, **options: Any) -> Any:
            return (original if recorder.compiling() or not _on_gpu(tensor) else waiting)(tensor, *arguments, **options)

        return read

    def _move(self, name: str, original: Function) -> Function:
        recorder, device = self._recorder, self._torch.device
        upload, download = self.wait("copy", f".{name}()", original), self.wait("sync", f".{name}()", original)

        def move(tensor: Any, /, *arguments: Any, **options: Any) -> Any:
            if not recorder.compiling() and (recorder.journal.timer or not recorder.skim):
                target = "cuda" if name == "cuda" else arguments[0] if arguments else options.get("device")
                kind = target.type if isinstance(target, device) else "cuda" if type(target) is int else target
                if isinstance(kind, str) and kind.startswith("cpu" if _on_gpu(tensor) else "cuda"):
                    moved = (download if kind.startswith("cpu") else upload)(tensor, *arguments, **options)
                    if recorder.is_timing():
                        recorder.saw_tensor(moved)
                    return moved
            return original(tensor, *arguments, **options)

        return move

    def _module_call(self, original: Function) -> Function:
        recorder = self._recorder
        # Every layer passes through here. If torch's own does no more than choose, ours takes the place of its frame.
        only_dispatches = getattr(getattr(original, "__code__", 0), "co_names", 0) == (
            "_compiled_call_impl",
            "_call_impl",
        )

        def call(module: Any, /, *arguments: Any, **options: Any) -> Any:
            if recorder.compiling():
                return original(module, *arguments, **options)
            if recorder.skim or not recorder.idle or get_ident() != recorder.thread:
                if only_dispatches and module._compiled_call_impl is None:
                    return module._call_impl(*arguments, **options)
                return original(module, *arguments, **options)
            recorder.tell("calling", id(module))
            if not recorder.enter("forward"):
                return original(module, *arguments, **options)
            try:
                recorder.saw_batch(arguments or options, False)
                return original(module, *arguments, **options)
            finally:
                recorder.leave()

        return call

    def _scale(self, original: Function) -> Function:
        recorder = self._recorder

        def scale(scaler: Any, outputs: Any) -> Any:
            if not recorder.compiling() and not recorder.skim and recorder.is_timing():
                recorder.saw_loss(outputs)
                self._scaled = True
            return original(scaler, outputs)

        return scale

    def _backward(self, original: Function) -> Function:
        recorder = self._recorder

        def backward(tensors: Any, *arguments: Any, **options: Any) -> Any:
            if recorder.compiling() or (recorder.skim and not self._distributed):
                return original(tensors, *arguments, **options)
            if not recorder.is_timing() or recorder.clock.phase == "backward":
                return original(tensors, *arguments, **options)
            recorder.tell("learning")
            entered = recorder.idle and recorder.enter("backward")
            if not self._scaled and not recorder.skim:
                recorder.saw_loss(tensors)
            self._scaled = False
            self._distributed = _is_distributed(self._torch)
            try:
                if not self._distributed:
                    return original(tensors, *arguments, **options)
                with self._timing_the_reduction(tensors):
                    return original(tensors, *arguments, **options)
            finally:
                if entered:
                    recorder.leave()

        return backward

    @contextlib.contextmanager
    def _timing_the_reduction(self, loss: Any) -> Iterator[None]:
        """DDP waits for its gradients in a callback at the end of backward. Ours is queued first, and runs before."""
        torch, recorder, entered = self._torch, self._recorder, list[bool]()
        if not (type(loss) is torch.Tensor and loss.grad_fn):
            yield
            return

        def gradients_done() -> None:  # perhaps on a thread of autograd's, while the loop's waits for it
            loop = recorder.thread
            if loop is not None:
                recorder.thread = get_ident()
                entered.append(recorder.enter("communication", "gradient reduction"))
                recorder.thread = recorder.thread and loop

        handle = loss.register_hook(lambda _: torch.autograd.Variable._execution_engine.queue_callback(gradients_done))
        try:
            yield
        finally:
            handle.remove()
            if any(entered):
                recorder.leave()

    def _next(self, original: Function) -> Function:
        recorder = self._recorder

        def fetch(iterator: Any) -> Any:
            if recorder.compiling():
                return original(iterator)
            return recorder.fetch(id(getattr(iterator, "_index_sampler", iterator)), iterator, original, "DataLoader")

        return fetch

    def _optimizer_made(self, original: Function) -> Function:
        def made(optimizer: Any) -> None:
            original(optimizer)
            kind = type(optimizer)
            if not hasattr(kind.step, "_frx"):
                replace(kind, "step", self._step)
                kind.step._frx = True
            self._recorder.adopt_thread()
            self._recorder.tell("optimizer_made")

        return made

    def _step(self, original: Function) -> Function:
        recorder, stepping = self._recorder, self._stepping

        def outside(closure: Function) -> Function:
            """A closure holds the forward and backward passes, as under Lightning."""
            return self.wait(OTHER, "", closure)

        def step(optimizer: Any, /, *arguments: Any, **options: Any) -> Any:
            if recorder.compiling():
                return original(optimizer, *arguments, **options)
            if not stepping and not recorder.skim:
                recorder.adopt_thread()
            if stepping or not recorder.is_timing():
                return original(optimizer, *arguments, **options)
            entered = not recorder.skim and recorder.idle and recorder.enter("optimizer")
            if entered and callable(options.get("closure")):
                options["closure"] = outside(options["closure"])
            elif entered and arguments and callable(arguments[0]):
                arguments = (outside(arguments[0]), *arguments[1:])
            stepping.append(None)
            try:
                result = original(optimizer, *arguments, **options)
            finally:
                stepping.pop()
                if entered:
                    recorder.leave()
            recorder.updated(id(optimizer))
            return result

        return step

    def _profiler_made(self, original: Function) -> Function:
        """Two profilers empty each other's traces, so ours gives way."""
        recorder = self._recorder

        def made(*arguments: Any, **options: Any) -> None:
            if not recorder.window.is_acting and options.get("enabled", arguments[1:2] != (False,)):
                recorder.profiles_itself = True
                recorder.window.close()
            original(*arguments, **options)

        return made

    def _export(self, original: Function) -> Function:
        recorder, exporting = self._recorder, self._exporting

        def export(profile: Any, path: Any, *arguments: Any, **options: Any) -> Any:
            exporting.append(None)
            try:
                result = original(profile, path, *arguments, **options)
            finally:
                exporting.pop()
            if not exporting and not recorder.window.is_acting and isinstance(path, (str, os.PathLike)):
                recorder.log.write("exported", path=os.path.abspath(path))
            return result

        return export


def _on_gpu(tensor: Any) -> bool:
    """A subclass would see the question in its __torch_function__."""
    return type(tensor).__name__ in ("Tensor", "Parameter") and tensor.is_cuda


def _is_distributed(torch: Any) -> bool:
    return bool(torch.distributed.is_available() and torch.distributed.is_initialized())
