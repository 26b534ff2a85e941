"""The boundary between the job and the recorder."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from time import perf_counter
from types import FrameType
from typing import Any, TypeVar, cast

Method = TypeVar("Method", bound=Callable[..., Any])


def guarded(method: Method) -> Method:
    """Run a method out of dynamo's sight, count its time as the recorder's, and let no fault of it reach the job."""

    @functools.wraps(method)
    def call(self: Any, *arguments: Any) -> Any:
        offset_s = self.own_time_s - perf_counter()  # the total is set and not added to, so a nested call counts once
        dynamo = self.set_dynamo(None) if self.set_dynamo else None
        try:
            return method(self, *arguments)
        except Exception as error:
            self.fail(error)
        finally:
            if dynamo is not None:
                self.set_dynamo(dynamo)
            self.own_time_s = offset_s + perf_counter()

    return cast(Method, call)


_GUARD_CODE = guarded(id).__code__  # every guarded method has this one


def is_inside_the_recorder() -> bool:
    """Return whether a guarded method is among the callers."""
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_code is not _GUARD_CODE:
        frame = frame.f_back
    return frame is not None
