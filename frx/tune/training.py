"""The search over a training script's settings: a race of short trials, then finals against the baseline."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import geometric_mean
from typing import Any

from frx.bench.ratio import Ratio, paired_ratio
from frx.errors import FrxError
from frx.expr.scalar import number_of
from frx.expr.syntax import Expression, ExpressionError
from frx.rulebook.candidates import SETTINGS, Candidate, Setting
from frx.rulebook.document import RulebookError
from frx.table.table import Note
from frx.tune.loss import LossCheck, distance, first_nonfinite
from frx.tune.result import BASELINE, Row, Tuning, label_of, pick, shared_confidence
from frx.tune.runs import FEWEST_STEPS, Measured, Settings, Window

Run = Callable[[Settings, Window, str], Measured]


@dataclass(frozen=True)
class Policy:
    race: Window
    final: Window
    loss: LossCheck
    confidence: float
    min_speedup: float
    max_trials: int = 12
    finalists: int = 3
    rounds: int = 3

    def fitted(self, baseline: Measured, run: Run, epochs_s: float) -> Policy:
        """Whole epochs after the first, if a trial can have them in `epochs_s`; else as many steps as the script has.

        The first steps alone can mislead: they see no evaluation, no restart of workers, and a dataset's cache cold.
        """
        if baseline.steps <= FEWEST_STEPS:
            raise FrxError(f"the script ends after {baseline.steps} step(s), which is too few to time")
        epoch = baseline.epoch_steps or 0
        whole = Window(*(-(-steps // max(epoch, 1)) * epoch for steps in (self.final.warm_up, self.final.steps)))
        if epoch and whole.total <= epochs_s * (baseline.steps_per_s or 0):
            whole = replace(whole, steps=(run({}, whole, "race 1").steps - whole.warm_up) // epoch * epoch)
            if whole.steps >= FEWEST_STEPS:
                return replace(self, race=whole, final=whole)
        race, final = (
            Window(warm_up := min(one.warm_up, baseline.steps - FEWEST_STEPS), min(one.steps, baseline.steps - warm_up))
            for one in (self.final if 0 < epoch < self.final.total else self.race, self.final)
        )
        return replace(self, race=race, final=final)


@dataclass
class _Entry:
    is_safe: bool
    measured: Measured
    row: Row


def in_order(candidates: Sequence[Candidate], findings: Sequence[str]) -> list[Candidate]:
    def first_helped(candidate: Candidate) -> int:
        return min((findings.index(rule) for rule in candidate.helps if rule in findings), default=len(findings))

    return sorted(candidates, key=first_helped)


class Search:
    def __init__(self, run: Run, policy: Policy, progress: Callable[[str], None]) -> None:
        self._run, self._policy, self._progress = run, policy, progress
        self._entries: dict[str, _Entry] = {}
        self._notes: dict[str, Note] = {}

    def over(self, candidates: Sequence[Candidate]) -> Tuning:
        runs = [self._baseline(self._policy.race, f"race {at}") for at in (1, 2)]
        self._reference, self._by_samples = runs[0], all(one.samples_per_s for one in runs)
        self._unit = "samples/s" if self._by_samples else "steps/s"
        self._noise, self._base = distance(runs[0].losses, runs[1].losses), geometric_mean(map(self._rate, runs))
        self._progress(f"baseline: {self._base:.4g} {self._unit}")
        row = Row(BASELINE, {}, BASELINE, value=self._base, speedup=1.0, measures=_measures(runs[0]))
        self._entries[BASELINE] = _Entry(True, runs[0], row)
        self._race(candidates)
        winner = self._finals(self._promoted())
        rows = tuple(entry.row for entry in self._entries.values())
        checks = {
            "time": self._time_covered(),
            "loss": self._loss_checked(),
            "GPU memory": "recorded" if runs[0].gpu_memory else "not measured",
        }
        return Tuning("training", True, self._unit, rows, winner, checks=checks, notes=tuple(self._notes.values()))

    def _measure(self, settings: Settings, window: Window, repeat: str) -> Measured:
        measured = self._run(settings, window, repeat)
        for warning in measured.warnings:
            self._notes.setdefault("files_changed", Note("files_changed", warning))
        return measured

    def _baseline(self, window: Window, repeat: str) -> Measured:
        measured = self._measure({}, window, repeat)
        if measured.rejection:
            raise FrxError(f"the baseline failed: {measured.rejection}. Its output is in {measured.run}")
        if (step := first_nonfinite(measured.losses)) and not self._policy.loss.allow_nonfinite:
            raise FrxError(f"the baseline's own loss is not finite at step {step}; see --allow-nonfinite-loss")
        return measured

    def _rate(self, measured: Measured) -> float:
        return (measured.samples_per_s if self._by_samples else measured.steps_per_s) or 1e-12

    def _race(self, candidates: Sequence[Candidate]) -> None:
        """Each candidate is tried on top of the best so far."""
        best, policy = self._entries[BASELINE], self._policy
        for at, candidate in enumerate(candidates):
            tried, now = [], best.measured.values | {"trial.steps": policy.race.total}
            for value in _values(candidate, now):
                if len(self._entries) > policy.max_trials:
                    left = ", ".join(one.id for one in candidates[at:] if list(_values(one, now)))
                    message = f"--max-trials was reached, with these left to try: {left}."
                    self._notes.setdefault("trials_left", Note("trials_left", message))
                    return
                settings = {**best.row.settings, candidate.setting: value}
                if label_of(settings) not in self._entries:
                    tried.append(self._try(settings, best.is_safe and candidate.safe))
            fastest = max(tried, key=lambda entry: entry.row.speedup or 0, default=best)
            if (fastest.row.speedup or 0) > (best.row.speedup or 1) * (1 + policy.min_speedup / 2):
                best = fastest

    def _try(self, settings: Settings, is_safe: bool) -> _Entry:
        measured, label = self._measure(settings, self._policy.race, "race"), label_of(settings)
        row = Row(label, settings, "raced", measures=_measures(measured))
        if problem := self._problem(self._reference, measured, self._noise, is_safe):
            row = replace(row, status="rejected", detail=problem)
        else:
            row = replace(row, value=self._rate(measured), speedup=self._rate(measured) / self._base)
        self._progress(f"trial {len(self._entries)}, {label}: {problem or f'{row.speedup:.2f}x'}")
        return self._entries.setdefault(label, _Entry(is_safe, measured, row))

    def _problem(self, baseline: Measured, measured: Measured, noise: float, is_safe: bool) -> str | None:
        return measured.rejection or self._policy.loss.problem(baseline.losses, measured.losses, noise, is_safe)

    def _promoted(self) -> list[_Entry]:
        """The fastest; then the fastest with fewer changes, in case the last of them were luck; then the next."""
        hopeful = (one for one in self._entries.values() if (one.row.speedup or 0) > 1 + self._policy.min_speedup / 2)
        ranked = sorted(hopeful, key=lambda entry: -(entry.row.speedup or 0))
        simpler = [
            one
            for at, one in enumerate(ranked)
            if all(len(one.row.settings) < len(o.row.settings) for o in ranked[:at])
        ]
        return (simpler + [one for one in ranked if one not in simpler])[: self._policy.finalists]

    def _finals(self, finalists: list[_Entry]) -> Row | None:
        """The race's figures are not used again: they chose these, so they flatter them.

        The ratios are looked at twice at most, and each look can mistake only its upper tail for a win.
        """
        policy, ratios = self._policy, dict[str, Ratio]()
        confidence = shared_confidence(policy.confidence, len(finalists))
        runs: dict[str, list[Measured]] = {BASELINE: []} | {entry.row.label: [] for entry in finalists}
        for rounds in (policy.rounds, 2 * policy.rounds):
            while finalists and len(runs[BASELINE]) < rounds:
                self._round([self._entries[BASELINE], *finalists], runs, rounds)
            for entry in finalists:
                ratios.pop(entry.row.label, None)
                ratios |= self._judged(entry, runs[BASELINE], runs[entry.row.label], confidence)
            is_open = {label: r.low <= 1 + policy.min_speedup < r.high for label, r in ratios.items()}
            best = max(ratios, key=lambda label: ratios[label].speedup, default="")
            finalists = [entry for entry in finalists if is_open.get(best) and entry.row.label in ratios]
        label = pick(ratios, {label: len(self._entries[label].row.settings) for label in ratios}, policy.min_speedup)
        if runs[BASELINE]:
            baseline = self._entries[BASELINE]
            baseline.row = replace(baseline.row, value=geometric_mean(map(self._rate, runs[BASELINE])))
        if label:
            self._entries[label].row = replace(self._entries[label].row, status="winner")
        return self._entries[label].row if label else None

    def _round(self, entries: list[_Entry], runs: dict[str, list[Measured]], rounds: int) -> None:
        number = len(runs[BASELINE]) + 1
        self._progress(f"finals, round {number} of {rounds}")
        for entry in entries[:: 1 if number % 2 else -1]:
            own, repeat = runs[entry.row.label], f"final {number}"
            if not entry.row.settings:
                own.append(self._baseline(self._policy.final, repeat))
            elif not any(one.rejection for one in own):
                own.append(self._measure(entry.row.settings, self._policy.final, repeat))

    def _judged(
        self, entry: _Entry, baseline: Sequence[Measured], own: Sequence[Measured], confidence: float
    ) -> dict[str, Ratio]:
        noise = max(distance(baseline[0].losses, one.losses) for one in baseline[1:])
        self._noise = max(self._noise, noise)
        problems = (
            self._problem(theirs, ours, noise, entry.is_safe) for theirs, ours in zip(baseline, own, strict=False)
        )
        if problem := next(filter(None, problems), None):
            entry.row = replace(
                entry.row, status="rejected", detail=f"in the finals, {problem}", value=None, speedup=None
            )
            return {}
        rates = list(map(self._rate, own))
        ratio = paired_ratio(rates, list(map(self._rate, baseline)), confidence)
        figures: Any = {"value": geometric_mean(rates), "speedup": ratio.speedup, "interval": (ratio.low, ratio.high)}
        entry.row = replace(entry.row, status="finalist", **figures)
        return {entry.row.label: ratio}

    def _time_covered(self) -> str:
        window, epoch = self._policy.final, self._reference.epoch_steps
        steps = f"steps {window.warm_up + 1} to {window.total}"
        if epoch and not window.warm_up % epoch and not window.steps % epoch:
            return f"{steps}, which are whole epochs, with all that runs between them"
        if not epoch or epoch >= window.total:
            message = (
                "No epoch was seen to end. Evaluation, restarts of workers and a dataset's own cache can make the "
            )
            self._notes["first_epoch_only"] = Note("first_epoch_only", message + "whole job gain less, or even lose.")
        return f"only {steps}"

    def _loss_checked(self) -> str:
        if all(loss is None for loss in self._reference.losses):
            return "not checked: the script calls backward() on no single loss"
        if not self._policy.loss.enabled:
            return "not compared (--no-quality-checks)"
        if self._noise > self._policy.loss.tight:
            return f"compared loosely: two runs of the baseline differ by {self._noise:.1%}; seed the script"
        return "compared step by step with the baseline's"


def _measures(measured: Measured) -> dict[str, Any]:
    return {"gpu_memory_bytes": measured.gpu_memory, "run": measured.run}


def _values(candidate: Candidate, now: Mapping[str, Any]) -> Iterator[Setting]:
    """Those that apply. A condition that cannot be decided does not hold."""
    try:
        for given in candidate.values:
            number = number_of(given, now) if isinstance(given, Expression) else given
            value = None if number is None else SETTINGS[candidate.setting](number)
            if value is None or value == now[f"now.{candidate.setting}"]:
                continue
            if not candidate.when or number_of(candidate.when, {**now, "value": value}):
                yield value
    except ExpressionError as error:
        raise RulebookError([candidate.spot.problem(str(error))]) from None
