"""What a rulebook says of a verdict: doubts about a finding, and the steps to take next.

Their expressions read facts and limits as rules do, and also the names below, which describe the verdict itself.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from msgspec import Struct

from frx.expr.syntax import Expression
from frx.rulebook.document import Spot
from frx.table.scopes import SubjectKind

CONFIDENCE_LEVELS = ("low", "medium", "high")
NO_LEAD = "none"
INPUT_GROUPS = ("profiles", "runs", "code")

# Each with its unit.
DOUBT_NAMES = {
    "finding.rule": "text",
    "finding.saving": "ratio",
    "finding.is_primary": "bool",
    "finding.rivals": "count",
    "finding.rival_names": "text",
    "given.incomplete": "bool",
}
_STEP_NAMES = {
    "lead.rule": "text",
    "lead.kind": "text",
    "lead.confidence": "text",
    "lead.is_tunable": "bool",
    "subject.undecided": "count",
    "top.functions": "count",
    "top.share": "ratio",
    "given.workload": "bool",
    **{f"given.{group}": "count" for group in INPUT_GROUPS},
}

# In a command: {runs}; a file to write, as in {after.csv}; or that file without its suffix, as in {after.csv|stem}.
PLACEHOLDER = re.compile(r"\{(?:(?P<name>\w+)|(?P<file>[\w-]+\.[\w.-]+)(?P<stem>\|stem)?)\}")
PLACEHOLDER_NAMES = (
    *INPUT_GROUPS,
    "inputs",
    "workload",
    "flags",
    "fixed_code",
    "ncu_for_kernel",
    "ncu_for_top_kernels",
    "top_profiles",
)


def step_names(rules: Iterable[str], layers: Iterable[str]) -> dict[str, str]:
    """Return the names that a next step can read, each with its unit."""
    statuses = {f"rule.{rule}": "text" for rule in rules}
    return _STEP_NAMES | statuses | {f"layer.{layer}": "bool" for layer in layers}


class Doubt(Struct, frozen=True):
    id: str
    when: Expression
    at_most: str  # the confidence that is left
    message: str
    spot: Spot


class NextStep(Struct, frozen=True):
    id: str
    about: SubjectKind
    when: Expression
    purpose: str
    commands: tuple[str, ...]
    spot: Spot
