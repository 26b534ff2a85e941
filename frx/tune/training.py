"""The search over a training script's settings: a race of short trials, then finals against the baseline."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import geometric_mean
from typing import Any

from frx.bench.ratio import Ratio, paired_ratio
from frx.errors import FrxError
from frx.expr.scalar import number_of
from frx.expr.syntax import Expression, ExpressionError
from frx.rulebook.candidates import SETTINGS, Candidate, Setting
from frx.rulebook.document import RulebookError
from frx.table.table import Note
from frx.tune.checks import checks_made, epoch_note
from frx.tune.loss import LossCheck, distance, first_nonfinite
from frx.tune.result import BASELINE, Row, Tuning, label_of, pick_winner, shared_confidence
from frx.tune.runs import FEWEST_STEPS, Measured, Settings, TrialSteps

Run = Callable[[Settings, TrialSteps, str], Measured]


@dataclass(frozen=True)
class Policy:
    race: TrialSteps
    final: TrialSteps
    loss: LossCheck
    confidence: float
    min_speedup: float
    max_trials: int = 12
    finalists: int = 3
    rounds: int = 3

    @property
    def promising_gain(self) -> float:
        """Return the ratio above which a trial is worth more runs. It is half of what wins, since trials are noisy."""
        return 1 + self.min_speedup / 2

    def fitted(self, baseline: Measured, run: Run, epochs_s: float) -> Policy:
        """Return the policy with windows that suit the script.

        They are whole epochs after the first, if a trial can have those in `epochs_s`; else as many steps as the
        script has. The first steps alone can mislead: they see no evaluation, no restart of workers, and a dataset's
        cache cold.
        """
        if baseline.steps <= FEWEST_STEPS:
            raise FrxError(f"the script ends after {baseline.steps} step(s), which is too few to time")
        if whole := self._whole_epochs(baseline, run, epochs_s):
            return replace(self, race=whole, final=whole)
        finals_see_an_epoch_end = 0 < (baseline.epoch_steps or 0) < self.final.total
        race = self.final if finals_see_an_epoch_end else self.race
        return replace(self, race=_cut_to(race, baseline.steps), final=_cut_to(self.final, baseline.steps))

    def _whole_epochs(self, baseline: Measured, run: Run, epochs_s: float) -> TrialSteps | None:
        epoch = baseline.epoch_steps
        if not epoch:
            return None
        wanted = TrialSteps(math.ceil(self.final.warm_up / epoch) * epoch, math.ceil(self.final.steps / epoch) * epoch)
        if wanted.total > epochs_s * (baseline.steps_per_s or 0):
            return None
        # If the script has all of these steps, the search finds this run saved as its first of the baseline.
        available = run({}, wanted, "race 1").steps - wanted.warm_up
        steps = available // epoch * epoch
        return TrialSteps(wanted.warm_up, steps) if steps >= FEWEST_STEPS else None


def _cut_to(window: TrialSteps, total: int) -> TrialSteps:
    warm_up = min(window.warm_up, total - FEWEST_STEPS)
    return TrialSteps(warm_up, min(window.steps, total - warm_up))


@dataclass
class _Entry:
    """The baseline or one combination of settings, with all its runs."""

    is_safe: bool
    raced: Measured
    row: Row
    finals: list[Measured] = field(default_factory=list)
    ratio: Ratio | None = None  # from the finals

    @property
    def speedup(self) -> float:
        return self.row.speedup or 0

    @property
    def changes(self) -> int:
        return len(self.row.settings)


def in_order(candidates: Sequence[Candidate], findings: Sequence[str]) -> list[Candidate]:
    """Sort the candidates by the first finding that each helps with."""

    def first_helped(candidate: Candidate) -> int:
        return min((findings.index(rule) for rule in candidate.helps if rule in findings), default=len(findings))

    return sorted(candidates, key=first_helped)


class Search:
    def __init__(self, run: Run, policy: Policy, progress: Callable[[str], None]) -> None:
        self._run = run
        self._policy = policy
        self._progress = progress
        self._entries: dict[str, _Entry] = {}
        self._notes: dict[str, Note] = {}

    def over(self, candidates: Sequence[Candidate]) -> Tuning:
        first = self._run_baseline(self._policy.race, "race 1")
        second = self._run_baseline(self._policy.race, "race 2")
        self._by_samples = bool(first.samples_per_s and second.samples_per_s)
        self._loss_noise = distance(first.losses, second.losses)
        self._baseline_rate = self._mean_rate([first, second])
        unit = "samples/s" if self._by_samples else "steps/s"
        self._progress(f"baseline: {self._baseline_rate:.4g} {unit}")
        row = Row(BASELINE, {}, BASELINE, value=self._baseline_rate, speedup=1.0, measures=_measures(first))
        self._baseline = self._entries[BASELINE] = _Entry(True, first, row)
        self._race(candidates)
        self._finals(self._finalists())
        winner = self._winner()
        if note := epoch_note(self._policy.final, first.epoch_steps):
            self._note(note)
        rows = tuple(entry.row for entry in self._entries.values())
        checks = checks_made(first, self._policy.final, self._policy.loss, self._loss_noise)
        return Tuning("training", True, unit, rows, winner, checks=checks, notes=tuple(self._notes.values()))

    def _note(self, note: Note) -> None:
        self._notes.setdefault(note.id, note)

    def _measure(self, settings: Settings, window: TrialSteps, repeat: str) -> Measured:
        measured = self._run(settings, window, repeat)
        for warning in measured.warnings:
            self._note(Note("files_changed", warning))
        return measured

    def _run_baseline(self, window: TrialSteps, repeat: str) -> Measured:
        measured = self._measure({}, window, repeat)
        if measured.rejection:
            raise FrxError(f"the baseline failed: {measured.rejection}. Its output is in {measured.run}")
        if (step := first_nonfinite(measured.losses)) and not self._policy.loss.allow_nonfinite:
            raise FrxError(f"the baseline's own loss is not finite at step {step}; see --allow-nonfinite-loss")
        return measured

    def _rate(self, measured: Measured) -> float:
        return (measured.samples_per_s if self._by_samples else measured.steps_per_s) or 1e-12

    def _mean_rate(self, runs: Sequence[Measured]) -> float:
        return geometric_mean(map(self._rate, runs))

    def _problem(self, baseline: Measured, measured: Measured, noise: float, is_safe: bool) -> str | None:
        return measured.rejection or self._policy.loss.problem(baseline.losses, measured.losses, noise, is_safe)

    def _race(self, candidates: Sequence[Candidate]) -> None:
        """Try each candidate on top of the best settings so far."""
        best = self._baseline
        for at, candidate in enumerate(candidates):
            now = best.raced.values | {"trial.steps": self._policy.race.total}
            tried = []
            for value in _applicable_values(candidate, now):
                if len(self._entries) > self._policy.max_trials:
                    left = ", ".join(one.id for one in candidates[at:] if list(_applicable_values(one, now)))
                    self._note(Note("trials_left", f"--max-trials was reached, with these left to try: {left}."))
                    return
                settings = {**best.row.settings, candidate.setting: value}
                if label_of(settings) not in self._entries:
                    tried.append(self._try(settings, best.is_safe and candidate.safe))
            fastest = max(tried, key=lambda entry: entry.speedup, default=best)
            if fastest.speedup > best.speedup * self._policy.promising_gain:
                best = fastest

    def _try(self, settings: Settings, is_safe: bool) -> _Entry:
        label = label_of(settings)
        measured = self._measure(settings, self._policy.race, "race")
        row = Row(label, settings, "raced", measures=_measures(measured))
        if problem := self._problem(self._baseline.raced, measured, self._loss_noise, is_safe):
            row = row.rejected(problem)
        else:
            row = replace(row, value=self._rate(measured), speedup=self._rate(measured) / self._baseline_rate)
        outcome = problem or f"{row.speedup:.2f}x"
        self._progress(f"trial {len(self._entries)}, {label}: {outcome}")
        self._entries[label] = _Entry(is_safe, measured, row)
        return self._entries[label]

    def _promising(self, entries: Iterable[_Entry]) -> list[_Entry]:
        return [entry for entry in entries if entry.speedup > self._policy.promising_gain]

    def _finalists(self) -> list[_Entry]:
        """Return the fastest, then the fastest with fewer changes, in case the last were luck, and then the rest."""
        ever_simpler: list[_Entry] = []
        others = []
        for entry in sorted(self._promising(self._entries.values()), key=lambda entry: -entry.speedup):
            if not ever_simpler or entry.changes < ever_simpler[-1].changes:
                ever_simpler.append(entry)
            else:
                others.append(entry)
        return [*ever_simpler, *others][: self._policy.finalists]

    def _finals(self, finalists: list[_Entry]) -> None:
        """Run the finalists in turn with the baseline, and as often again if that leaves the result open.

        The race's figures are not used again: they chose these, so they flatter them. The ratios are looked at twice
        at most, and each look can mistake only its upper tail for a win.
        """
        if not finalists:
            return
        confidence = shared_confidence(self._policy.confidence, len(finalists))
        self._run_rounds(finalists, self._policy.rounds, confidence)
        # One that has shown no promise in these rounds would need an unlikely lead in the next, so it is spared them.
        promising = self._promising(finalists)
        best = max(promising, key=lambda entry: entry.speedup, default=None)
        if best and best.ratio and best.ratio.low <= 1 + self._policy.min_speedup < best.ratio.high:
            self._run_rounds(promising, 2 * self._policy.rounds, confidence)
        self._baseline.row = replace(self._baseline.row, value=self._mean_rate(self._baseline.finals))

    def _run_rounds(self, finalists: Sequence[_Entry], rounds: int, confidence: float) -> None:
        """Bring the finals up to so many rounds, and judge the finalists on all of them."""
        for number in range(len(self._baseline.finals) + 1, rounds + 1):
            self._progress(f"finals, round {number} of {rounds}")
            order = [self._baseline, *finalists]
            if number % 2 == 0:  # so that none always runs first
                order.reverse()
            for entry in order:
                if entry is self._baseline:
                    entry.finals.append(self._run_baseline(self._policy.final, f"final {number}"))
                elif not any(measured.rejection for measured in entry.finals):
                    entry.finals.append(self._measure(entry.row.settings, self._policy.final, f"final {number}"))
        for entry in finalists:
            self._judge(entry, confidence)

    def _judge(self, entry: _Entry, confidence: float) -> None:
        baselines = self._baseline.finals
        noise = max(distance(baselines[0].losses, other.losses) for other in baselines[1:])
        self._loss_noise = max(self._loss_noise, noise)
        for baseline, measured in zip(baselines, entry.finals, strict=False):
            if problem := self._problem(baseline, measured, noise, entry.is_safe):
                entry.row = entry.row.rejected(f"in the finals, {problem}")
                entry.ratio = None
                return
        ratio = paired_ratio(list(map(self._rate, entry.finals)), list(map(self._rate, baselines)), confidence)
        entry.ratio = ratio
        entry.row = replace(
            entry.row,
            status="finalist",
            value=self._mean_rate(entry.finals),
            speedup=ratio.speedup,
            interval=(ratio.low, ratio.high),
        )

    def _winner(self) -> Row | None:
        """Mark and return the row of the finalist that wins, if one does."""
        ratios = {label: entry.ratio for label, entry in self._entries.items() if entry.ratio}
        changes = {label: self._entries[label].changes for label in ratios}
        label = pick_winner(ratios, changes, self._policy.min_speedup)
        if not label:
            return None
        entry = self._entries[label]
        entry.row = replace(entry.row, status="winner")
        return entry.row


def _measures(measured: Measured) -> dict[str, Any]:
    return {"gpu_memory_bytes": measured.gpu_memory, "run": measured.run}


def _applicable_values(candidate: Candidate, now: Mapping[str, Any]) -> Iterator[Setting]:
    """Yield the candidate's values that are worth a trial. A condition that cannot be decided does not hold."""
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
