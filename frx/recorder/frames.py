"""Tell the user's lines from those of libraries."""

from __future__ import annotations

import os
from types import FrameType

Place = tuple[str, int, str]  # file, line, function
_LIBRARIES = (os.path.dirname(os.__file__) + os.sep, os.path.dirname(os.path.dirname(__file__)) + os.sep)
_own: dict[str, str] = {}


def own_path(name: str) -> str:
    """The full path of a user's file, and nothing for any other."""
    if len(_own) > 20_000:  # generated code can have a new name each time
        _own.clear()
    is_library = name.startswith(("<", *_LIBRARIES)) or "-packages" in name or "torchinductor" in name
    _own[name] = "" if is_library else os.path.abspath(name)
    return _own[name]


def user_places(frame: FrameType | None, most: int) -> tuple[Place, ...]:
    """From the innermost outwards."""
    places: list[Place] = []
    while frame is not None and len(places) < most:
        code = frame.f_code
        path = _own.get(code.co_filename)
        if path is None:
            path = own_path(code.co_filename)
        if path:
            places.append((path, frame.f_lineno or code.co_firstlineno, code.co_name))
        frame = frame.f_back
    return tuple(places)
