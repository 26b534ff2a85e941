"""Act on a module as soon as the workload has imported it, without importing it."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

_actions: dict[str, list[Callable[[Any], None]]] = {}


def when_imported(name: str, action: Callable[[Any], None]) -> None:
    if name in sys.modules:
        action(sys.modules[name])
        return
    _actions.setdefault(name, []).append(action)
    if _Watcher not in sys.meta_path:
        sys.meta_path.insert(0, _Watcher)


class _Watcher:
    """Lets the other finders find a module, and follows its loader. The module keeps its spec and its loader."""

    _searching: set[str] = set()  # noqa: RUF012 - other finders of this kind ask the whole list again

    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in _actions or name in cls._searching:
            return None
        cls._searching.add(name)
        try:
            finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
            spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        finally:
            cls._searching.discard(name)
        loader: Any = spec.loader if spec else None
        if hasattr(loader, "exec_module") and hasattr(loader, "__dict__") and not isinstance(loader, type):
            execute = loader.exec_module

            def exec_module(module: Any) -> None:
                execute(module)
                for action in _actions.pop(module.__name__, ()):
                    action(sys.modules.get(module.__name__, module))

            loader.exec_module = exec_module
        return spec
