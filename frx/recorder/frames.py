"""Tell the user's lines from those of libraries."""

from __future__ import annotations

import os
from types import FrameType

Place = tuple[str, int, str]  # file, line, function
_LIBRARIES = (os.path.dirname(os.__file__) + os.sep, os.path.dirname(os.path.dirname(__file__)) + os.sep)
_MOST_CACHED = 20_000  # generated code can have a new name each time
_own_paths: dict[str, str] = {}


def own_path(name: str) -> str:
    """Return the full path of a user's file, and an empty string for any other file."""
    if len(_own_paths) > _MOST_CACHED:
        _own_paths.clear()
    is_library = name.startswith(("<", *_LIBRARIES)) or "-packages" in name or "torchinductor" in name
    _own_paths[name] = "" if is_library else os.path.abspath(name)
    return _own_paths[name]


def user_places(frame: FrameType | None, most: int) -> tuple[Place, ...]:
    """Return the user's lines on a stack, from the innermost outwards."""
    places: list[Place] = []
    while frame is not None and len(places) < most:
        code = frame.f_code
        path = _own_paths.get(code.co_filename)
        if path is None:
            path = own_path(code.co_filename)
        if path:
            places.append((path, frame.f_lineno or code.co_firstlineno, code.co_name))
        frame = frame.f_back
    return tuple(places)
