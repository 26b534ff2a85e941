"""How scopes nest, how direct each layer of evidence is, and what is judged.

The rulebook declares the scopes and the layers, in `rulebooks/evidence.yaml`. The two subjects are declared here.
"""

from __future__ import annotations

from collections.abc import Iterable

from msgspec import Struct, field

ROOT_SCOPE = "run"
DEVICE_SCOPE = "device"  # the limits live here, and every scope can read them

DIRECTNESS = ("measured", "compiled", "source")
MEASURED, COMPILED, SOURCE = range(len(DIRECTNESS))


class SubjectKind(Struct, frozen=True):
    """What a verdict is about. Rules judge each row of `scope`, and the outcomes are grouped by `owner`."""

    name: str
    scope: str
    owner: str
    # The facts that weigh a row. Without them, all rows weigh the same.
    count: str | None = None
    duration: str | None = None


KERNEL = SubjectKind("kernel", scope="launch", owner="kernel", count="launch.count", duration="launch.duration")
RUN = SubjectKind("run", scope="timeline", owner=ROOT_SCOPE)
SUBJECTS = {subject.name: subject for subject in (KERNEL, RUN)}


class PlaceFacts(Struct, frozen=True):
    """The facts that say where in the user's code a row is."""

    file: str
    line: str
    text: str | None = None
    sass: str | None = None
    address: str | None = None


class Scope(Struct, frozen=True):
    name: str
    parent: str | None
    row: str  # what one row is
    place: PlaceFacts | None = None
    predicted: bool = False  # its rows come from code, and not from a run


class Layer(Struct, frozen=True):
    name: str
    directness: int
    subject: SubjectKind  # what its detectors judge, where their facts leave that open
    kind: str  # as in "a timeline". Only inputs of one kind can be compared


class Layout(Struct):
    """The scopes, each after its parent, and the layers."""

    scopes: dict[str, Scope] = field(default_factory=dict)
    layers: dict[str, Layer] = field(default_factory=dict)

    def lineage(self, scope: str) -> list[str]:
        """Return a scope, and then each scope that contains it."""
        parent = self.scopes[scope].parent
        return [scope, *self.lineage(parent)] if parent else [scope]

    def visible_from(self, scope: str) -> set[str]:
        """Return the scopes of whose facts a row of `scope` has exactly one value."""
        return {*self.lineage(scope), DEVICE_SCOPE}

    def common(self, one: str, other: str) -> str:
        """Return the finest scope that contains or equals both."""
        return next(scope for scope in self.lineage(one) if scope in self.lineage(other))

    def finest(self, scopes: Iterable[str]) -> str | None:
        """Return the one of `scopes` that can read all others, or None if they lie on different branches."""
        wanted = set(scopes) or {ROOT_SCOPE}
        deepest = max(wanted, key=lambda scope: (len(self.lineage(scope)), scope != DEVICE_SCOPE))
        return deepest if wanted <= self.visible_from(deepest) else None

    def subject_of(self, layer: str, scope: str | None) -> SubjectKind:
        """Return what a detector judges, given its layer and the scope of its facts."""
        lineage = self.lineage(scope) if scope else []
        if RUN.scope in lineage:
            return RUN
        if KERNEL.owner in lineage:
            return KERNEL
        return self.layers[layer].subject
