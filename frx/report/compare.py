"""Compare two reports, kernel by kernel. The earlier one may be a saved JSON document."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from frx.engine.facts import Facts
from frx.errors import FrxError
from frx.readers.kernel_names import same_kernel
from frx.report.comparison import NOT_TIMED, TOO_FEW, Change, Comparison, Pair, TargetCheck, Timing
from frx.report.findings import over_gpus
from frx.report.model import Report
from frx.report.timing import MeanTime, mean_of_samples, mean_step, steps_to_record, timing_of, total_of
from frx.table.table import Note, Value

Json = Mapping[str, Any]
NOT_ABOUT_TIMES = ("undecided_rules", "no_duration", "recording_cost")  # notes that a comparison leaves out


@dataclass(frozen=True)
class Side:
    label: str
    report: Json
    facts: Facts | None = None  # a saved report has none
    whole: Report | None = None


def match_kernels(before: Sequence[Json], after: Sequence[Json]) -> list[tuple[Json, Json]]:
    """By name where that is unambiguous. If that leaves one kernel on each side, it was renamed."""
    old, new, pairs = list(before), list(after), []
    for keys in (("name", "file", "gpu"), ("name", "gpu"), ()):
        for kernel in list(old):
            if keys:
                fitting = [other for other in new if all(other.get(key) == kernel.get(key) for key in keys)]
                rivals = [other for other in old if all(other.get(key) == kernel.get(key) for key in keys)]
            else:
                fitting = [new[at] for at in same_kernel(kernel["name"], [other["name"] for other in new])]
                rivals = [
                    old[at] for one in fitting[:1] for at in same_kernel(one["name"], [other["name"] for other in old])
                ]
            if len(fitting) == len(rivals) == 1:
                pairs.append((kernel, fitting[0]))
                old, new = [k for k in old if k is not kernel], [k for k in new if k is not fitting[0]]
    return pairs + ([(old[0], new[0])] if len(old) == len(new) == 1 else [])


def compare(before: Side, after: Side, facts: Facts) -> Comparison:
    """`facts` are the later side's."""
    kinds = [_kind(side.report) for side in (before, after)]
    if not kinds[0] & kinds[1]:
        first, second = (" and ".join(sorted(kind)) for kind in kinds)
        raise FrxError(f"{before.label} is {first}, but {after.label} is {second}; compare inputs of one kind")
    matched = match_kernels(before.report["kernels"], after.report["kernels"])
    pairs = tuple(
        _pair(before.report, after.report, old, new, facts, _kernel_timing(old, new, facts)) for old, new in matched
    )
    if before.report["run"] and after.report["run"]:
        return _compare_runs(before, after, pairs, facts)
    timed = [(old, new) for old, new in matched if old["duration_s"] and new["duration_s"]]
    total = None
    missing = list(_missing(pairs, bool(timed), kinds))
    if timed:
        old_total = total_of([(_mean_launch(old), old["launches"]) for old, _ in timed])
        new_total = total_of([(_mean_launch(new), old["launches"]) for old, new in timed])
        total = timing_of(old_total, new_total, facts.gpus[0].limits)
        if total.verdict == "inconclusive":
            missing.append(f"{TOO_FEW} Launches of one shape differ in time: profile more of them, or use `frx bench`.")
    left = [
        tuple(kernel["name"] for kernel in side.report["kernels"] if not any(kernel is pair[at] for pair in matched))
        for at, side in enumerate((before, after))
    ]
    return Comparison(
        before.label,
        after.label,
        total.speedup if total else None,
        total.verdict if total else None,
        None,
        pairs,
        left[0],
        left[1],
        tuple(missing),
        tuple(_notes(before, after, matched)),
        (total.low, total.high) if total else None,
    )


def _compare_runs(before: Side, after: Side, kernels: Sequence[Pair], facts: Facts) -> Comparison:
    """By the time of a step if both have steps, and by the time judged if neither has."""
    stepped = [side.report["steps"] is not None for side in (before, after)]

    label = "a step" if all(stepped) else "the run"
    as_a_kernel: Json = {"name": None, "label": label, "gpu": 0}
    old, new = ({**side.report["run"], **as_a_kernel} for side in (before, after))
    limits = facts.gpus[0].limits
    timing = None
    if all(stepped):
        steps = [mean_step(side.report["steps"]) for side in (before, after)]
        timing = timing_of(steps[0], steps[1], limits, doubt=limits["step_spread"])
    elif not any(stepped) and old["window_s"] and new["window_s"]:
        timing = timing_of(MeanTime(old["window_s"]), MeanTime(new["window_s"]), limits)
    run = _pair(before.report, after.report, old, new, facts, timing)
    notes = list(_notes(before, after, []))
    if run.timing and not any(stepped):
        notes.append(Note("no_steps", "Neither side has steps, so the speedup holds only if both did the same work."))
    ranks = [{one["rank"] for one in side.report["timelines"]} - {None} for side in (before, after)]
    if all(ranks) and ranks[0] != ranks[1]:
        message = (
            "The sides are different ranks. Within one job they keep one pace, and the slow one communicates least."
        )
        notes.append(Note("different_ranks", message))
    moved = [pair for pair in kernels if pair.timing and pair.timing.verdict in ("faster", "slower")]
    missing = list(_missing([run], bool(run.timing), [set()]))
    if timing and timing.verdict == "inconclusive":
        advice = steps_to_record([before.report["steps"], after.report["steps"]], timing, limits["same_time"])
        missing.append(f"{TOO_FEW} {advice}")
    return Comparison(
        before.label,
        after.label,
        timing.speedup if timing else None,
        timing.verdict if timing else None,
        run,
        tuple(moved),
        (),
        (),
        tuple(missing),
        tuple(notes),
        (timing.low, timing.high) if timing else None,
    )


def _kind(report: Json) -> set[str]:
    kinds = {
        "ncu": "a kernel profile",
        "ptx": "code",
        "source": "code",
        "trace": "a timeline",
        "telemetry": "telemetry",
    }
    return {kinds[layer] for layer in report["layers"] if layer in kinds}


def _mean_launch(kernel: Json) -> MeanTime:
    return mean_of_samples(kernel["duration_s"] / kernel["launches"], kernel.get("spread"), kernel["launches"])


def _kernel_timing(old: Json, new: Json, facts: Facts) -> Timing | None:
    if not (old["duration_s"] and new["duration_s"]):
        return None
    return timing_of(_mean_launch(old), _mean_launch(new), facts.gpus[new["gpu"]].limits)


def _pair(old_report: Json, new_report: Json, old: Json, new: Json, facts: Facts, timing: Timing | None) -> Pair:
    limits = facts.gpus[new["gpu"]].limits
    earlier, later = causes_of(old_report, old), causes_of(new_report, new)
    still = {*later, *(rule for finding in later.values() for rule in finding["explains"])}
    cleared_before, cleared_now = ({*kernel["ruled_out"], *kernel["refuted"]} for kernel in (old, new))
    changes = list(_changes(old, new, facts, limits))
    open_rules = {entry["rule"] for entry in new["undecided"]}
    unsure = {m["fact"] for rule, finding in earlier.items() if rule in open_rules for m in finding["evidence"]}
    return Pair(
        before=old["name"],
        after=new["name"],
        label=new["label"] if old["label"] == new["label"] else f"{old['label']} -> {new['label']}",
        timing=timing,
        primary_before=old["primary"],
        primary_after=new["primary"],
        resolved=tuple(rule for rule in earlier if rule in cleared_now),
        remaining=tuple(rule for rule in earlier if rule in still),
        new=tuple(rule for rule in later if rule in cleared_before),
        uncovered=tuple(rule for rule in later if rule not in {*earlier, *cleared_before}),
        unverified=tuple(rule for rule in earlier if rule not in still | cleared_now),
        improved=tuple(change for change, better in changes if better and change.fact not in unsure),
        regressed=tuple(change for change, better in changes if not better),
        targets=tuple(check for finding in earlier.values() for check in _targets(finding, new, facts)),
    )


def causes_of(report: Json, kernel: Json) -> dict[str, Json]:
    at = (
        next(at for at, other in enumerate(report["kernels"]) if other is kernel)
        if kernel["name"] is not None
        else None
    )
    return {
        finding["rule"]: finding
        for finding in report["findings"]
        if finding["kernel_index"] == at and finding["kind"] == "cause"
    }


def _changes(old: Json, new: Json, facts: Facts, limits: Mapping[str, float]) -> Iterator[tuple[Change, bool]]:
    # A metric is hidden once it has nothing to show, so the later value may have to come from the facts.
    for metric in old["metrics"]:
        entry = facts.book.panel.get(metric["fact"])
        was, now = metric["value"], _value_now(metric["fact"], new, facts)
        if entry and entry.better and isinstance(was, float | int) and isinstance(now, float):
            floor = limits["share_change"] if metric["unit"] == "ratio" else 0
            if abs(now - was) > max(limits["metric_change"] * max(was, now), floor):
                title = metric["title"] + " (predicted)" * metric["predicted"]
                yield Change(metric["fact"], title, metric["unit"], was, now), (now < was) == (entry.better == "lower")


def _value_now(name: str, kernel: Json, facts: Facts) -> Value:
    scope = "timeline" if kernel["name"] is None else "launch"
    if name not in facts.book.facts or not facts.sees(scope, [name]):
        return None
    return over_gpus(facts, name) if scope == "timeline" else facts.value(name, scope, kernel["launch_index"])


def _targets(finding: Json, new: Json, facts: Facts) -> Iterator[TargetCheck]:
    for target in finding["validation"]["targets"]:
        now, goal = _value_now(target["fact"], new, facts), target["target"]
        met = None
        if new["name"] is None:
            rule = facts.book.rules.get(finding["rule"])
            now = over_gpus(facts, target["fact"], worst=True) if now and rule and rule.per_rank else now
        elif any(entry["rule"] == finding["rule"] for entry in new["undecided"]):
            now = None  # what is known of it may be only the harmless part
        if isinstance(now, float) and goal is not None:
            met = now < goal if target["direction"] == "below" else now > goal
        yield TargetCheck(
            finding["rule"], target["title"], target["unit"], target["was"], now, target["direction"], goal, met
        )


def _missing(pairs: Sequence[Pair], timed: bool, kinds: Sequence[set[str]]) -> Iterator[str]:
    if not pairs:
        yield "No kernel could be matched. Pick one on each side with --kernel REGEX."
    elif not timed:
        hint = " Run `frx bench`, or give profiles with --ncu-a and --ncu-b." if "code" in kinds[0] else ""
        yield NOT_TIMED + hint
    if open_targets := dict.fromkeys(check.title for pair in pairs for check in pair.targets if check.met is None):
        yield f"Values for these targets: {'; '.join(list(open_targets)[:6])}."
    if unverified := dict.fromkeys(rule for pair in pairs for rule in pair.unverified):
        yield f"The evidence that decides {', '.join(unverified)} on the later side."


def _notes(before: Side, after: Side, matched: Sequence[tuple[Json, Json]]) -> Iterator[Note]:
    gpus = [side.report["gpus"][0] for side in (before, after)]
    if any(gpus[0][key] != gpus[1][key] and gpus[0][key] and gpus[1][key] for key in ("name", "cc")):
        names = [gpu["name"] or f"compute capability {gpu['cc']}" for gpu in gpus]
        yield Note(
            "different_gpus",
            f"The sides ran on different GPUs ({names[0]}; {names[1]}), so the times compare those too.",
        )
    if any(old["launches"] != new["launches"] and old["launches"] and new["launches"] for old, new in matched):
        yield Note("different_launches", "The sides have different numbers of launches, so times are per launch.")
    shared = {note["message"] for note in before.report["notes"]} & {note["message"] for note in after.report["notes"]}
    for side in (before, after):
        for note in side.report["notes"]:
            if note["id"] not in NOT_ABOUT_TIMES and not (side is after and note["message"] in shared):
                yield Note(
                    note["id"], note["message"] if note["message"] in shared else f"{side.label}: {note['message']}"
                )
