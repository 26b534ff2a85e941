"""Let causes hide their symptoms, row by row."""

from __future__ import annotations

import graphlib
from collections.abc import Mapping

import numpy as np

from frx.engine.detect import MEASURED_ONLY, Detection
from frx.engine.facts import Facts
from frx.rulebook.model import EVERY_RULE, Rule
from frx.table.scopes import DEVICE_SCOPE
from frx.table.table import Array

NOT_HIDDEN = -1


def hide_symptoms(facts: Facts, scope: str, detections: Mapping[str, Detection]) -> dict[str, Array]:
    """Return for each rule and row the position, among `detections`, of the cause that hides it.

    Causes go before their symptoms, since a hidden cause hides nothing. Nor does a prediction.
    """
    devices = facts.owners(scope, DEVICE_SCOPE)
    worthwhile = facts.column("limit.worthwhile_saving").values[devices]
    explains = facts.column("limit.explains_symptom").values[devices]
    positions = {rule_id: at for at, rule_id in enumerate(detections)}
    causes_of = {
        rule_id: [other for other, cause in detections.items() if _outranks(cause.rule, symptom.rule)]
        for rule_id, symptom in detections.items()
    }
    hidden_by = {rule_id: np.full(len(devices), NOT_HIDDEN) for rule_id in detections}
    for rule_id in _causes_first(causes_of):
        symptom = detections[rule_id]
        for cause_id in causes_of[rule_id]:
            cause = detections[cause_id]
            cause_stands = (cause.status <= MEASURED_ONLY) & (hidden_by[cause_id] == NOT_HIDDEN)
            symptom_stands = symptom.fired & (hidden_by[rule_id] == NOT_HIDDEN)
            hides = cause_stands & symptom_stands & _saves_enough(cause, symptom, worthwhile, explains)
            hidden_by[rule_id][hides] = positions[cause_id]
    return hidden_by


def _causes_first(causes_of: Mapping[str, list[str]]) -> list[str]:
    try:
        return list(graphlib.TopologicalSorter(causes_of).static_order())
    except graphlib.CycleError:  # possible only through "*"
        return list(causes_of)


def _supersedes(cause: Rule, other: Rule) -> bool:
    return other.id in cause.supersedes or EVERY_RULE in cause.supersedes


def _outranks(cause: Rule, other: Rule) -> bool:
    if other is cause or (EVERY_RULE in other.supersedes and other.id not in cause.supersedes):
        return False
    return _supersedes(cause, other) or (cause.kind == "cause" and other.kind == "limit")


def _saves_enough(cause: Detection, symptom: Detection, worthwhile: Array, explains: Array) -> Array:
    is_of_unknown_size = np.isnan(cause.saving)
    if symptom.rule.kind == "limit":
        is_named = _supersedes(cause.rule, symptom.rule)
        return np.asarray((cause.saving >= worthwhile) | (is_of_unknown_size & is_named))
    least = np.where(np.isnan(symptom.saving), worthwhile, explains * symptom.saving)
    return np.asarray((cause.saving >= least) | is_of_unknown_size)
