"""Rank what was judged across kernels, and put the report together."""

from __future__ import annotations

import re
import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import TYPE_CHECKING

from frx.collect.ncu_command import PLACEHOLDER
from frx.engine.facts import Facts
from frx.engine.judge import Outcome, Subject, judge_kernels
from frx.errors import FrxError
from frx.report.commands import Commands
from frx.report.findings import Describer, MessageWriter
from frx.report.kernels import KernelWriter
from frx.report.model import SCHEMA_VERSION, Finding, GpuInfo, Kernel, Report, Step
from frx.rulebook.checks import scope_of
from frx.table.table import Note

if TYPE_CHECKING:
    from frx.static.launch import ResolvedLaunch

_NEGLIGIBLE = 0.005  # a score that prints as 0.00
_DAMAGE = ("truncated_input", "damaged_rows")


@dataclass(frozen=True)
class Evidence:
    """Everything that was read."""

    facts: Facts
    inputs: tuple[str, ...]
    notes: tuple[Note, ...] = ()
    workload: Sequence[str] = PLACEHOLDER
    launches: Mapping[int, ResolvedLaunch] = field(default_factory=dict)  # what each kernel was predicted for
    texts: Mapping[str, str] = field(default_factory=dict)  # of the source files
    code: tuple[str, ...] = ()  # the inputs that are source or PTX
    profiles: tuple[str, ...] = ()  # those that are profiles
    flags: tuple[str, ...] = ()  # the options that a prediction depends on, to repeat in a command


def select(facts: Facts, subjects: list[Subject], pattern: str | None) -> list[Subject]:
    if pattern is None:
        return subjects
    try:
        wanted = re.compile(pattern)
    except re.error as error:
        raise FrxError(f"--kernel is not a regular expression: {error}") from None
    names = facts.table.entities["kernel"]
    chosen = [subject for subject in subjects if wanted.search(names[subject.index])]
    if not chosen:
        raise FrxError(f'no kernel matches "{pattern}"; `frx analyze --all` lists the {len(subjects)} that there are')
    return chosen


def build_report(evidence: Evidence, write: MessageWriter, kernel: str | None = None) -> Report:
    facts = evidence.facts
    commands = Commands(facts.book, evidence.workload)
    describer = Describer(facts, write, commands, damaged=any(note.id in _DAMAGE for note in evidence.notes))
    everything = judge_kernels(facts)
    total = sum(subject.weight for subject in everything)
    subjects = select(facts, everything, kernel)
    # With no durations, kernels are weighed by their launches for ranking, but no share of time is claimed.
    shares = {
        s.index: s.weight / total if s.duration or (s.launches and len(everything) == 1) else None for s in subjects
    }
    # Set-up kernels are in most PyTorch profiles, and are nobody's subject.
    is_setup = facts.column("kernel.framework_setup").values == 1
    own = [subject for subject in subjects if not is_setup[subject.index]] or subjects
    primary = _primary(own)
    ranked = sorted(
        ((s, outcome) for s in subjects for outcome in s.findings), key=lambda pair: _rank(pair[0], pair[1], total)
    )
    indices = {subject.index for subject in own}
    lead = next(((s, o) for s, o in ranked if o.rule.id == primary and o is s.primary and s.index in indices), None)
    ranked.sort(key=lambda pair: not (lead and pair[1] is lead[1]))
    names = facts.table.entities["kernel"]
    subjects = sorted(subjects, key=lambda s: (-(s.saving or 0) * s.weight, -s.weight, not s.primary))
    position = {subject.index: at for at, subject in enumerate(subjects)}
    findings = tuple(
        describer.finding(s, outcome, names[s.index], position[s.index], shares[s.index]) for s, outcome in ranked
    )
    focused = lead[0] if lead else max(own, key=lambda subject: subject.weight)
    focus = position[focused.index]
    writer = KernelWriter(describer)
    kernels = tuple(
        writer.kernel(subject, shares[subject.index], evidence.launches.get(subject.index)) for subject in subjects
    )
    notes = [*evidence.notes, *(note for gpu in facts.gpus for note in gpu.notes), *_rule_notes(describer)]
    notes += _assumptions(evidence, kernels, subjects) + _gaps(describer, kernels, kernels[focus])
    return Report(
        schema_version=SCHEMA_VERSION,
        primary=primary,
        confidence=findings[0].confidence if lead else None,
        inputs=evidence.inputs,
        layers=tuple(sorted(facts.table.layers)),
        gpus=tuple(GpuInfo(g.name, g.cc, g.family, g.rulebook, g.origin, dict(g.peaks)) for g in facts.gpus),
        findings=findings,
        kernels=kernels,
        focus=focus,
        timelines=(),
        steps=None,
        notes=tuple(dict.fromkeys(notes)),
        next_steps=_next_steps(evidence, findings[0] if lead else None, kernels[focus], is_setup[focused.index]),
    )


def _rank(subject: Subject, outcome: Outcome, total: float) -> tuple[int, float, float]:
    """By score. Findings without one go before those whose score is negligible, and predictions go last."""
    if not outcome.measured:
        return 3 + (outcome.status != "likely"), -(outcome.waste or 0) * subject.weight, -(outcome.waste or 0)
    if outcome.saving is None:
        return 1, -outcome.extent * subject.weight, 0
    stake = outcome.saving * subject.weight
    return (0 if stake >= _NEGLIGIBLE * total else 2), -stake, -subject.weight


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


def _rule_notes(describer: Describer) -> list[Note]:
    facts, notes = describer.facts, []
    for note in facts.book.notes.values():
        scope = scope_of(facts.book, note.when) or "run"
        holds = facts.evaluate(note.when, scope) == 1
        if holds.any():
            notes.append(Note(note.id, describer.message(note.message, scope, int(holds.argmax()))))
    return notes


def _assumptions(evidence: Evidence, kernels: Sequence[Kernel], subjects: Sequence[Subject]) -> list[Note]:
    labels = defaultdict(list)
    for kernel, subject in zip(kernels, subjects, strict=True):
        if (launch := evidence.launches.get(subject.index)) and (assumed := launch.describe(assumed=True)):
            labels[assumed].append(kernel.label)
    listed = [f"for {_few(names, ', ', 3)}: {assumed}" for assumed, names in labels.items()]
    message = (
        f"Assumed {_few(listed, '; ', 4)}. Give the real values with --block, --grid and --arg, or in launch.yaml."
    )
    return [Note("assumed_launch", message)] if listed else []


def _gaps(describer: Describer, kernels: Sequence[Kernel], lead: Kernel) -> list[Note]:
    notes = []
    if untimed := sum(kernel.duration_s is None for kernel in kernels if kernel.launches):
        which = "The input has no durations" if untimed == len(kernels) else f"{untimed} kernel(s) have no duration"
        notes.append(Note("no_duration", f"{which}, so the time at stake is unknown."))
    if lead.undecided:
        lacking = list(dict.fromkeys(name for entry in lead.undecided for name in entry.lacks))
        message = f"Not decided: {_few([entry.rule for entry in lead.undecided], ', ', 5)}."
        if lacking:
            titles = [describer.facts.describe(name)[0] for name in lacking]
            message += f" Not known: {_few(titles, '; ', 3)}. NEXT STEPS has the command that collects the rest."
        notes.append(Note("undecided_rules", message))
    return notes


def _few(items: Sequence[str], separator: str, most: int) -> str:
    return separator.join(items[:most]) + (f"{separator}and {len(items) - most} more" if len(items) > most else "")


def _next_steps(evidence: Evidence, lead: Finding | None, kernel: Kernel, is_setup: bool) -> tuple[Step, ...]:
    commands, steps = Commands(evidence.facts.book, evidence.workload), []
    code = [path for path in evidence.code if path == kernel.file] or evidence.code[:1]

    def collect(output: str) -> str:
        return commands.collect(None if is_setup else kernel.name, evidence.facts.gpus[kernel.gpu], output)

    if lead and kernel.launches:
        purpose = "If you change the kernel" if lead.kind == "limit" else f"After the fix for {lead.rule}"
        check = (
            shlex.join(["frx", "compare", evidence.profiles[0], "after.csv"])
            if len(evidence.profiles) == 1
            else "frx analyze after.csv"
        )
        steps.append(Step(f"{purpose}, profile it again and check the targets", (collect("after.csv"), check)))
    elif lead:
        check = shlex.join(["frx", "compare", code[0], "fixed" + PurePath(code[0]).suffix, *evidence.flags])
        steps.append(Step(f"Fix {lead.rule} in a copy, and check the targets without a GPU", (check,)))
    if kernel.undecided or not kernel.launches:
        purpose = (
            "Collect the counters that this input lacks"
            if kernel.launches
            else "On a GPU, confirm the prediction and measure it"
        )
        step = Step(purpose, (collect("full.csv"), shlex.join(["frx", "analyze", *code, "full.csv"])))
        steps.insert(len(steps) if lead and (lead.confidence == "high" or not kernel.launches) else 0, step)
    return tuple(steps)
