"""Rank what was judged across kernels and the run, and put the report together."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from frx.engine.facts import Facts
from frx.engine.judge import Outcome, Subject, judge_kernels, judge_run
from frx.errors import FrxError
from frx.report import guidance
from frx.report.commands import Commands
from frx.report.evidence import Evidence
from frx.report.findings import Describer, MessageWriter
from frx.report.kernels import KernelWriter
from frx.report.model import SCHEMA_VERSION, GpuInfo, Report
from frx.report.run_view import run_view, steps_view, timeline_views, with_lines

_NEGLIGIBLE = 0.005  # a score that prints as 0.00
_DAMAGE = (
    "truncated_input",
    "damaged_rows",
    "unreadable_file",
    "unexplained_idle",
    "guessed_columns",
    "mixed_inputs",
    "missing_ranks",
)
_NEEDS_A_MODEL = ("gpu_unknown", "gpu_assumed")

Judged = tuple[Subject, Outcome]


def select(facts: Facts, subjects: list[Subject], pattern: str | None) -> list[Subject]:
    if pattern is None:
        return subjects
    try:
        wanted = re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise FrxError(f"--kernel is not a regular expression: {error}") from None
    names = facts.table.entities["kernel"]
    chosen = [subject for subject in subjects if wanted.search(names[subject.index])]
    if not chosen:
        raise FrxError(f'no kernel matches "{pattern}"; `frx analyze --all` lists the {len(subjects)} that there are')
    return chosen


def build_report(evidence: Evidence, write: MessageWriter, kernel: str | None = None) -> Report:
    facts = evidence.facts
    describer = Describer(facts, write, Commands(facts.book, evidence.workload))
    rule_notes = guidance.rule_notes(describer)
    describer = replace(describer, damaged=any(note.id in _DAMAGE for note in (*evidence.notes, *rule_notes)))
    everything, shares = _weighed(facts)
    subjects = select(facts, everything, kernel)
    subjects = sorted(subjects, key=lambda s: (-(s.saving or 0) * s.weight, -s.weight, not s.primary))
    position = {subject.index: at for at, subject in enumerate(subjects)}
    run = judge_run(facts)
    ranked = sorted(((s, outcome) for s in (*filter(None, [run]), *subjects) for outcome in s.findings), key=_rank)
    # Set-up kernels are in most PyTorch profiles, and are nobody's subject.
    is_setup = facts.column("kernel.framework_setup").values == 1
    judged = [subject for subject in subjects if facts.value("kernel.traced_only", "kernel", subject.index) != 1]
    own = [subject for subject in judged if not is_setup[subject.index]] or judged
    kernel_lead = _kernel_lead(own, ranked)
    lead = _lead(run, kernel_lead)
    ranked.sort(key=lambda pair: not (lead and pair[1] is lead[1]))
    names = facts.table.entities["kernel"]
    findings = tuple(
        describer.finding(s, outcome, None, None, 1.0)
        if s is run
        else describer.finding(s, outcome, names[s.index], position[s.index], shares[s.index])
        for s, outcome in ranked
    )
    writer = KernelWriter(describer)
    kernels = tuple(writer.kernel(s, shares[s.index], evidence.launches.get(s.index)) for s in subjects)
    focused = kernel_lead[0] if kernel_lead else max(own, key=lambda subject: subject.weight, default=None)
    focus = kernels[position[focused.index]] if focused else None
    view = with_lines(run_view(describer, writer, run), evidence.run) if run and evidence.run else None
    first = findings[0] if lead else None
    steps = guidance.run_steps(evidence, first if lead and lead[0] is run else None, view, kernels) if view else []
    if focus and focused:
        own_lead = next(
            (f for f, pair in zip(findings, ranked, strict=True) if kernel_lead and pair[1] is kernel_lead[1]), None
        )
        steps += guidance.kernel_steps(evidence, own_lead, focus, is_setup[focused.index])
    notes = [
        *evidence.notes,
        *(note for gpu in facts.gpus for note in gpu.notes if judged or note.id not in _NEEDS_A_MODEL),
    ]
    notes += rule_notes + guidance.assumptions(evidence, kernels, subjects) + guidance.gaps(describer, kernels, focus)
    return Report(
        schema_version=SCHEMA_VERSION,
        primary=first.rule if first else None,
        confidence=first.confidence if first else None,
        inputs=evidence.inputs,
        layers=tuple(sorted(facts.table.layers)),
        gpus=tuple(GpuInfo(g.name, g.cc, g.family, g.rulebook, g.origin, dict(g.peaks)) for g in facts.gpus),
        findings=findings,
        kernels=kernels,
        focus=position[focused.index] if focused else None,
        run=view,
        timelines=timeline_views(evidence.run, facts) if evidence.run else (),
        steps=steps_view(evidence.run) if evidence.run else None,
        notes=tuple(dict.fromkeys(notes)),
        next_steps=tuple(steps),
    )


def _weighed(facts: Facts) -> tuple[list[Subject], dict[int, float | None]]:
    """Kernels whose weight is their share of all time, and the shares that may be claimed.

    With a timeline, all time is the run's, and else the kernels'. Without durations, launches only set the order.
    """
    subjects = judge_kernels(facts)
    traced = [facts.value("kernel.run_share", "kernel", subject.index) for subject in subjects]
    total = sum(subject.weight for subject in subjects)
    if any(share is not None for share in traced):
        shares = {
            s.index: share if isinstance(share, float) else None for s, share in zip(subjects, traced, strict=True)
        }
        return [replace(subject, weight=shares[subject.index] or 0.0) for subject in subjects], shares
    shares = {
        s.index: s.weight / total if s.duration or (s.launches and len(subjects) == 1) else None for s in subjects
    }
    return [replace(subject, weight=subject.weight / total) for subject in subjects], shares


def _rank(pair: Judged) -> tuple[int, float, float]:
    """By score. Findings without one go before those whose score is negligible, and predictions go last."""
    subject, outcome = pair
    if not outcome.measured:
        return 3 + (outcome.status != "likely"), -(outcome.waste or 0) * subject.weight, -(outcome.waste or 0)
    if outcome.saving is None:
        return 1, -outcome.extent * subject.weight, 0
    stake = outcome.saving * subject.weight
    return (0 if stake >= _NEGLIGIBLE else 2), -stake, -subject.weight


def _lead(run: Subject | None, kernel: Judged | None) -> Judged | None:
    """A kernel's fix leads a run only if it wins a worthwhile share of it, and more than the run's own cause."""
    if not (run and run.primary):
        return kernel
    stake = (kernel[1].saving or 0) * kernel[0].weight if kernel else 0
    return kernel if stake >= run.worthwhile and stake > (run.saving or 0) else (run, run.primary)


def _kernel_lead(subjects: Sequence[Subject], ranked: Sequence[Judged]) -> Judged | None:
    rule_id, primaries = _primary(subjects), {id(subject.primary) for subject in subjects}
    return next(
        ((s, outcome) for s, outcome in ranked if outcome.rule.id == rule_id and id(outcome) in primaries), None
    )


def _primary(subjects: Sequence[Subject]) -> str | None:
    """The cause with most time at stake, if that is worthwhile; else the verdict that holds for most time."""
    if not any(subject.launches for subject in subjects):  # nothing ran, so the surest and largest prediction leads
        predictions = [subject.primary for subject in subjects if subject.primary]
        return min(predictions, key=lambda o: (o.status != "likely", -(o.waste or 0))).rule.id if predictions else None
    stake: dict[str, float] = defaultdict(float)
    held: dict[str | None, float] = defaultdict(float)
    for subject in subjects:
        primary = subject.primary
        held[primary.rule.id if primary else None] += subject.weight
        if primary and primary.saving:
            stake[primary.rule.id] += primary.saving * subject.weight
    best = max(stake, key=stake.__getitem__, default=None)
    if best and stake[best] >= subjects[0].worthwhile * sum(held.values()):
        return best
    longest = max(subjects, key=lambda subject: subject.weight).primary
    return max(held, key=held.__getitem__) or (longest.rule.id if longest else None)
