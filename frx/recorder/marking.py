"""Compile marked files from a rewritten tree, however Python comes to load them. No bytecode is read or cached."""

from __future__ import annotations

import ast
import builtins
import os
import runpy
import sys
import warnings
from collections.abc import Sequence
from importlib.machinery import SourceFileLoader
from importlib.util import decode_source
from types import CodeType
from typing import Any

from .markers import Marker, rewrite
from .ranges import Ranges
from .recorder import Recorder


def mark_on_import(markers: Sequence[Marker], recorder: Recorder) -> None:
    marking = _Marking(markers, recorder)
    ranges = Ranges(markers, recorder)
    vars(builtins).update(
        __frx_range__=ranges.range, __frx_call__=ranges.call, __frx_pause__=ranges.pause, __frx_resume__=ranges.resume
    )
    get_code = SourceFileLoader.get_code

    def get_marked_code(loader: SourceFileLoader, fullname: str) -> CodeType | None:
        return marking.code(loader.path, fullname) or get_code(loader, fullname)

    def compile_script(source: Any, path: str, *arguments: Any) -> Any:  # as multiprocessing's spawn loads the main one
        return marking.code(path, "__main__") or compile(source, path, *arguments, dont_inherit=True)

    SourceFileLoader.get_code = get_marked_code  # type: ignore[method-assign, assignment]
    vars(runpy)["compile"] = compile_script
    script = getattr(sys, "argv", [""])[0]
    if os.path.isfile(script) and marking.markers_of(script, "__main__"):
        _take_over_script(marking)


class _Marking:
    def __init__(self, markers: Sequence[Marker], recorder: Recorder) -> None:
        self._markers = markers
        self._recorder = recorder
        self._file_names = {os.path.basename(marker.get("file") or "") for marker in markers}

    def markers_of(self, path: str, module: str) -> list[Marker]:
        name = os.path.basename(path)
        is_main = module == "__main__"
        modules = (module, name.removesuffix(".py")) if is_main else (module,)
        real = os.path.realpath(path) if is_main or name in self._file_names else None
        return [one for one in self._markers if (one["file"] == real if one.get("file") else one["module"] in modules)]

    def code(self, path: str, module: str) -> CodeType | None:
        """Return a file's marked code. None leaves the file to Python, which also reports its syntax errors."""
        markers = self.markers_of(path, module)
        if not markers:
            return None
        code = None
        try:
            with open(path, "rb") as file:
                source = decode_source(file.read())
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                tree = ast.parse(source, path)
            outcome = rewrite(tree, source, markers)
            code = compile(tree, path, "exec", dont_inherit=True)
        except Exception as error:
            outcome = {marker["id"]: f"the file does not compile with it: {error}" for marker in markers}
        for marker in markers:
            result = outcome[marker["id"]]
            facts = {"refused": result} if isinstance(result, str) else {"lines": result}
            self._recorder.log.write(
                "marker", id=marker["id"], name=marker["name"], file=os.path.abspath(path), **facts
            )
        return code


def _take_over_script(marking: _Marking) -> None:
    """Run the marked script from an audit hook: Python loads a script with no import hook, but announces it there."""

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "cpython.run_file" or not (code := marking.code(arguments[0], "__main__")):
            return
        names = vars(sys.modules["__main__"])
        names.update(__file__=arguments[0], __cached__=None, __loader__=SourceFileLoader("__main__", arguments[0]))
        try:
            exec(code, names)
        except SystemExit:
            raise
        except BaseException as error:
            if error.__traceback__:
                error.__traceback__ = error.__traceback__.tb_next  # without this frame
            sys.excepthook(type(error), error, error.__traceback__)
            raise SystemExit(130 if isinstance(error, KeyboardInterrupt) else 1) from None
        raise SystemExit(0)

    audit.__cantrace__ = True  # type: ignore[attr-defined]  # or debuggers and profilers would see nothing
    sys.addaudithook(audit)
