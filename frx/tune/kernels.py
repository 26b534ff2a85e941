"""The search over a kernel's variants: predict all, race the best, and time the finalists again."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from frx.bench.child import run_job
from frx.bench.job import Job, Outcome
from frx.bench.kernels import kernel_bench
from frx.bench.prepare import buffers_of, bytes_stated
from frx.bench.ratio import Ratio
from frx.bench.result import Bench
from frx.bench.sampling import Plan
from frx.bench.target import GpuTarget
from frx.errors import FrxError
from frx.table.table import Note
from frx.tune.ledger import Ledger
from frx.tune.result import BASELINE, Edit, Row, Tuning, label_of, pick, shared_confidence
from frx.tune.space import BLOCK, OPTIONS, REGISTERS, Prediction, Space, Variant, definitions

_RACE_ROUNDS = 10


class KernelSearch:
    def __init__(self, space: Space, target: GpuTarget, ledger: Ledger, progress: Callable[[str], None]) -> None:
        self._space, self._target, self._ledger, self._progress = space, target, ledger, progress
        self._rows: dict[str, Row] = {}

    def shortlist(self, variants: Sequence[Variant]) -> list[Row]:
        """The best first. Predictions order the trials, and only what cannot run is dropped."""
        seen, ranked = dict[str, str](), []
        for number, variant in enumerate([{}, *variants]):
            label, key = label_of(variant), ["predict", self._target.cc, self._space.key(variant)]
            self._progress(f"compiling {number} of {len(variants)}: {label}")
            made = self._ledger.trial(key, Prediction, partial(lambda own, _: self._space.predict(own), variant))
            if not variant and made.dropped:
                raise FrxError(f"the baseline cannot be used: {made.dropped}")
            twin = seen.setdefault(made.identity, label)
            dropped = made.dropped or (f"it is the same code as {twin}" if twin != label else None)
            status = BASELINE if not variant else "dropped" if dropped else "predicted"
            row = Row(label, variant, status, dropped or ", ".join(made.findings) or None, measures=made.measures)
            spills, occupancy = (made.measures.get(name) or 0 for name in ("spill_bytes", "occupancy"))
            ranked.append(
                ((bool(variant), bool(dropped), spills > 0, round(made.waste, 2), -occupancy, len(variant)), row)
            )
        self._rows = {row.label: row for _, row in sorted(ranked, key=lambda pair: pair[0])}
        return [row for row in self._rows.values() if row.status == "predicted"]

    def predicted(self) -> Tuning:
        return Tuning("kernel", False, "s", tuple(self._rows.values()), checks={"outputs": "not checked"})

    def measured(self, shortlist: Sequence[Row], plan: Plan, finalists: int, least: float) -> Tuning:
        for number, row in enumerate(shortlist, 1):
            self._time([row], replace(plan, rounds=plan.rounds or _RACE_ROUNDS), "raced")
            row = self._rows[row.label]
            outcome = f"{row.speedup:.2f}x" if row.speedup else row.detail
            self._progress(f"trial {number} of {len(shortlist)}, {row.label}: {outcome}")
        hopeful = [row for row in self._rows.values() if row.status == "raced" and (row.speedup or 0) > 1]
        final = sorted(hopeful, key=lambda row: -(row.speedup or 0))[:finalists]
        plan, benches = replace(plan, confidence=shared_confidence(plan.confidence, len(final))), dict[str, Bench]()
        while final and not benches:  # a fault spoils the others' samples, so they go again without it
            self._progress(f"finals: {len(final)} against the baseline")
            benches = self._time(final, plan, "finalist")
            final = [row for row in final if self._rows[row.label].status != "rejected"]
        ratios = {
            label: Ratio(one.speedup, *one.interval)
            for label, one in benches.items()
            if one.speedup and one.interval and one.verdict == "faster"
        }
        winner, notes = None, dict[str, Note]()
        if label := pick(ratios, {label: len(self._rows[label].settings) for label in ratios}, least):
            winner = self._rows[label] = replace(self._rows[label], status="winner")
            notes = {note.id: note for note in benches[label].notes}
        edits, checks = (
            tuple(self._edits(winner.settings)) if winner else (),
            {"outputs": "compared before and after timing"},
        )
        return Tuning("kernel", True, "s", tuple(self._rows.values()), winner, edits, (), checks, tuple(notes.values()))

    def _time(self, rows: Sequence[Row], plan: Plan, status: str) -> dict[str, Bench]:
        space, gpu = self._space, self._target.gpu

        def run(_: str) -> Outcome:
            buffers = buffers_of(space.baseline, gpu.limits)
            kernels = [space.compiled(row.settings).launchable(row.label, buffers) for row in rows]
            return run_job(Job((space.baseline.launchable(space.source.name, buffers), *kernels), buffers, plan))

        variants = [space.key(row.settings) for row in rows]
        outcome, benches = self._ledger.trial([status, gpu.name, variants, plan.rounds], Outcome, run), {}
        for at, row in enumerate(rows, 1):
            if at not in outcome.times and not outcome.failures.keys() & {0, at}:
                continue
            bench = kernel_bench((BASELINE, row.label), outcome, at, gpu, plan.confidence, bytes_stated(space.baseline))
            if bench.error:
                raise FrxError(bench.error)
            if not bench.speedup:
                reason = f"{bench.verdict}: {bench.candidate.reason}"
                self._rows[row.label] = replace(row, status="rejected", detail=reason, value=None, speedup=None)
                continue
            benches[row.label], interval = bench, bench.interval if status == "finalist" else None
            value = bench.candidate.median_s
            self._rows[row.label] = replace(row, status=status, value=value, speedup=bench.speedup, interval=interval)
            self._rows[BASELINE] = replace(self._rows[BASELINE], value=bench.baseline.median_s, speedup=1.0)
        return benches

    def _edits(self, variant: Variant) -> Iterator[Edit]:
        space = self._space
        for name, value in space.macros_of(variant).items():
            file, line, text = next(definitions(space.unit, name), (None, None, ""))
            after = re.sub(rf"(define\s+{name}\s+).*?(\s*//.*)?$", lambda m: m[1] + value + (m[2] or ""), text)  # noqa: B023
            yield (
                Edit(f"Make {name} {value}", file, line, text, after)
                if after != text
                else Edit(f"Compile with -D{name}={value}")
            )
        before, chosen = space.baseline.launch, space.compiled(variant).launch
        if (before.grid, before.block, before.shared_bytes) != (chosen.grid, chosen.block, chosen.shared_bytes):
            shapes = ", ".join(f"dim3{shape}" for shape in (chosen.grid, chosen.block))
            shared = f", {chosen.shared_bytes}" if chosen.shared_bytes else ""
            line = space.file.spot(space.source, BLOCK).problem("").line
            yield Edit(f"Launch it with <<<{shapes}{shared}>>>", str(space.file.path), line)
        if REGISTERS in variant:
            yield Edit(f"Compile with --maxrregcount={variant[REGISTERS]}")
        if OPTIONS in variant:
            yield Edit(f"Compile with {variant[OPTIONS]}")
