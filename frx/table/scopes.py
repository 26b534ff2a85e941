"""How scopes nest, and how direct each layer of evidence is."""

from __future__ import annotations

from collections.abc import Iterable

PARENT: dict[str, str | None] = {
    "run": None,
    "device": "run",
    "kernel": "device",
    "launch": "kernel",
    "line": "launch",
    "site": "kernel",
    "timeline": "device",
    "step": "run",
}

MEASURED, COMPILED, SOURCE = range(3)
LAYERS = {
    "ncu": MEASURED,
    "trace": MEASURED,
    "telemetry": MEASURED,
    "sass": COMPILED,
    "ptx": COMPILED,
    "source": SOURCE,
}


def lineage(scope: str) -> list[str]:
    """A scope, then each scope that contains it."""
    parent = PARENT[scope]
    return [scope, *lineage(parent)] if parent else [scope]


def finest(scopes: Iterable[str]) -> str | None:
    """The scope that all of `scopes` contain or equal, or None if they lie on different branches."""
    wanted = set(scopes) or {"run"}
    return next((scope for scope in wanted if wanted <= set(lineage(scope))), None)


def is_about_the_run(layer: str, scope: str | None) -> bool:
    """Whether a detector judges the run as a whole. All others judge kernels."""
    return scope in ("timeline", "step") or (layer in ("trace", "telemetry") and scope in ("run", "device"))
