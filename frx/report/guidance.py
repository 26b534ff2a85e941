"""What a report says is missing, and what it says to run next."""

from __future__ import annotations

import math
import shlex
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePath

from frx.collect.ncu_command import MOST_LAUNCHES
from frx.engine.judge import Subject
from frx.outputs import free_name
from frx.report.commands import Commands, kernel_filter
from frx.report.evidence import Evidence
from frx.report.findings import Describer
from frx.report.model import Finding, Kernel, RunView, Step
from frx.rulebook.checks import scope_of
from frx.table.table import Note

_TOP_KERNELS = 3
_RECORD = "nsys profile --trace cuda,nvtx --output {} {}"


def few(items: Sequence[str], separator: str, most: int) -> str:
    return separator.join(items[:most]) + (f"{separator}and {len(items) - most} more" if len(items) > most else "")


def _output_name(name: str, evidence: Evidence) -> str:
    return free_name(name, [*evidence.inputs, *evidence.workload])


def rule_notes(describer: Describer) -> list[Note]:
    facts, notes = describer.facts, []
    for note in facts.book.notes.values():
        scope = scope_of(facts.book, note.when) or "run"
        holds = facts.evaluate(note.when, scope) == 1
        if holds.any():
            notes.append(Note(note.id, describer.message(note.message, scope, int(holds.argmax()))))
    return notes


def assumptions(evidence: Evidence, kernels: Sequence[Kernel], subjects: Sequence[Subject]) -> list[Note]:
    labels = defaultdict(list)
    for kernel, subject in zip(kernels, subjects, strict=True):
        if (launch := evidence.launches.get(subject.index)) and (assumed := launch.describe(assumed=True)):
            labels[assumed].append(kernel.label)
    listed = [f"for {few(names, ', ', 3)}: {assumed}" for assumed, names in labels.items()]
    message = f"Assumed {few(listed, '; ', 4)}. Give the real values with --block, --grid and --arg, or in launch.yaml."
    return [Note("assumed_launch", message)] if listed else []


def gaps(describer: Describer, kernels: Sequence[Kernel], focus: Kernel | None) -> list[Note]:
    notes = []
    if untimed := sum(kernel.duration_s is None for kernel in kernels if kernel.launches):
        which = "The input has no durations" if untimed == len(kernels) else f"{untimed} kernel(s) have no duration"
        notes.append(Note("no_duration", f"{which}, so the time at stake is unknown."))
    if focus and focus.undecided:
        lacking = dict.fromkeys(name for entry in focus.undecided for name in entry.lacks)
        message = f"Not decided: {few([entry.rule for entry in focus.undecided], ', ', 5)}."
        if lacking:
            titles = [describer.facts.describe(name)[0] for name in lacking]
            message += f" Not known: {few(titles, '; ', 3)}. NEXT STEPS has the command that collects the rest."
        notes.append(Note("undecided_rules", message))
    return notes


def kernel_steps(evidence: Evidence, lead: Finding | None, kernel: Kernel, is_setup: bool) -> list[Step]:
    commands, steps = Commands(evidence.facts.book, evidence.workload), []
    code = [path for path in evidence.code if path == kernel.file] or evidence.code[:1]

    after = _output_name("after.csv", evidence)
    full = _output_name("full.csv", evidence)

    def collect(output: str) -> str:
        return commands.collect([] if is_setup else [kernel.name], evidence.facts.gpus[kernel.gpu], output)

    if lead and kernel.launches:
        purpose = "If you change the kernel" if lead.kind == "limit" else f"After the fix for {lead.rule}"
        check = ["compare", *evidence.profiles] if len(evidence.profiles) == 1 else ["analyze"]
        steps.append(
            Step(
                f"{purpose}, profile it again and check the targets",
                (collect(after), shlex.join(["frx", *check, after])),
            )
        )
    elif lead:
        check = ["frx", "compare", code[0], _output_name("fixed" + PurePath(code[0]).suffix, evidence), *evidence.flags]
        steps.append(Step(f"Fix {lead.rule} in a copy, and check the targets without a GPU", (shlex.join(check),)))
    if kernel.undecided or not kernel.launches:
        purpose = (
            "Collect the counters that this input lacks"
            if kernel.launches
            else "On a GPU, confirm the prediction and measure it"
        )
        step = Step(purpose, (collect(full), shlex.join(["frx", "analyze", *code, *evidence.runs, full])))
        steps.insert(len(steps) if lead and (lead.confidence == "high" or not kernel.launches) else 0, step)
    return steps


def run_steps(evidence: Evidence, lead: Finding | None, run: RunView, kernels: Sequence[Kernel]) -> list[Step]:
    facts, steps = evidence.facts, []
    timeline = _output_name("timeline.nsys-rep", evidence)
    record = (_RECORD.format(PurePath(timeline).stem, shlex.join(evidence.workload)), f"frx analyze {timeline}")
    uses_gpu = facts.value("timeline.uses_gpu", "timeline", 0) != 0 and bool(facts.table.layers)
    if evidence.run and evidence.run.has_stacks and len(evidence.runs) == 1 and not (lead and lead.kind == "limit"):
        suggest = shlex.join(["frx", "suggest", evidence.runs[0], "-o", _output_name("markers.yaml", evidence)])
        steps.append(Step("To see which lines take the time, let frx propose markers", (suggest,)))
    is_tunable = lead and any(lead.rule in one.helps for one in facts.book.candidates.values() if one.safe)
    if is_tunable and evidence.run and evidence.run.manifest.command:
        steps.append(
            Step("Let frx try settings that may help", (shlex.join(["frx", "tune", "--", *evidence.workload]),))
        )
    if lead and lead.kind == "cause" and len(evidence.runs) == 1:
        purpose = f"After the fix for {lead.rule}, record the run in the same way, as AFTER, and check the targets"
        steps.append(Step(purpose, (shlex.join(["frx", "compare", evidence.runs[0], "AFTER"]),)))
    if "gpu_bound" in facts.book.disabled:
        kernels_may_limit = not (lead and lead.kind == "cause")
    else:
        kernels_may_limit = "gpu_bound" not in run.ruled_out
    if kernels_may_limit and run.window_s and "ncu" not in facts.table.layers and facts.gpus[0].is_nvidia:
        # Replaying a collective under ncu hangs, since the other ranks do not replay with it.
        top = [kernel for kernel in kernels if not facts.book.matches("communication", kernel.name)][:_TOP_KERNELS]
        share = sum(kernel.share or 0 for kernel in top)
        commands = _per_function(evidence, top, kernels)
        then = shlex.join(["frx", "analyze", *evidence.runs, *commands])
        purpose = f"Collect counters for the top kernels, which take {share:.0%} of the time"
        steps += [Step(purpose, (*commands.values(), then))] if commands else []
    elif not run.window_s and evidence.run and evidence.run.manifest.command and uses_gpu:
        again = shlex.join(["frx", "collect", "--mode", "dev", "--", *evidence.workload])
        steps += [Step("For a GPU timeline, record at least ten steps in dev mode", (again,))] * bool(
            evidence.run.timelines
        )
        steps += [Step("Record a GPU timeline", record)] * (not evidence.run.timelines)
    elif not run.window_s and uses_gpu:
        steps.append(Step("Record a GPU timeline, to see what the GPU waits for", record))
    return steps


def _per_function(evidence: Evidence, top: Sequence[Kernel], kernels: Sequence[Kernel]) -> dict[str, str]:
    """By output file. ncu counts all launches that match, so a frequent function would use up another's count."""
    facts, commands = evidence.facts, dict[str, str]()
    steps = sum(one.steps.count if one.steps else 1 for one in evidence.run.timelines) if evidence.run else 1
    for name, kernel in {kernel_filter(kernel.name): kernel for kernel in top}.items():
        if name:
            in_a_step = math.ceil(sum(k.launches for k in kernels if kernel_filter(k.name) == name) / steps)
            output = _output_name(f"top{len(commands) + 1}.csv", evidence)
            commands[output] = Commands(facts.book, evidence.workload).collect(
                [kernel.name], facts.gpus[0], output, min(in_a_step, MOST_LAUNCHES), in_a_step if steps > 1 else None
            )
    return commands
