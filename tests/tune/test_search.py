"""The search over training settings, on simulated runs."""

import math
import random
from dataclasses import replace

import pytest

from frx.rulebook.candidates import NAMES
from frx.tune.loss import LossCheck
from frx.tune.runs import Measured, Survey, TrialSteps
from frx.tune.script_edits import script_edits
from frx.tune.training import Policy, Search, in_order

LOSS = LossCheck(tight=0.002, regression=0.05, divergence=0.5, spreads=3)
POLICY = Policy(TrialSteps(3, 16), TrialSteps(5, 32), LOSS, confidence=0.95, min_speedup=0.08)
LOSSES = [2 / (1 + step / 10) for step in range(20)]
NOW = {"host.cpus": 8, "now.num_workers": 0, "now.threads": 8, "loader.iterable": False, "job.uses_gpu": False}


def search(setup, speed, seed=0, noise=0.03, policy=POLICY, now=NOW, **outcomes):
    generator = random.Random(seed)

    def run(settings, window, repeat):
        values = dict.fromkeys(NAMES) | now | {f"now.{name}": value for name, value in settings.items()}
        measured = Measured(None, speed(settings) * generator.lognormvariate(0, noise), losses=LOSSES, values=values)
        return replace(measured, **outcomes) if settings else measured

    candidates = in_order([one for one in setup.book.candidates.values() if one.safe], ["input_bound"])
    return Search(run, policy, lambda _: None).over(candidates)


@pytest.mark.parametrize("noise", [0.02, 0.1, 0.3])
@pytest.mark.parametrize("trials", [2, 12])
def test_identical_candidates_rarely_win(setup, noise, trials):
    policy = replace(POLICY, max_trials=trials)
    assert sum(bool(search(setup, lambda _: 100, seed, noise, policy).winner) for seed in range(200)) <= 10


def test_a_real_gain_is_found_with_little_else(setup):
    results = [search(setup, lambda s: 100 * (1.5 if s.get("num_workers", 0) >= 4 else 1), seed) for seed in range(100)]
    assert all(result.winner.settings["num_workers"] >= 4 for result in results)
    assert sum(len(result.winner.settings) == 1 for result in results) >= 90


@pytest.mark.parametrize(
    ("outcomes", "words"),
    [
        ({"losses": [*LOSSES[:7], math.nan]}, "nan at step 8"),
        ({"losses": [1.01 * loss for loss in LOSSES]}, "1.00% off"),
        ({"rejection": "it ran out of memory"}, "memory"),
    ],
)
def test_a_faster_candidate_that_breaks_training_is_rejected(setup, outcomes, words):
    result = search(setup, lambda settings: 900 if settings else 100, **outcomes)
    assert result.winner is None
    assert all(row.status == "rejected" and words in row.detail for row in result.trials[1:])


@pytest.mark.parametrize(("finals", "rounds"), [((80, 100, 125), 3), ((90, 110, 135), 6)])
def test_open_finals_go_on_only_for_a_finalist_that_shows_promise(setup, finals, rounds):
    rates = iter((150, *finals, *finals))  # a lucky race first
    result = search(
        setup, lambda settings: next(rates) if settings else 100, noise=0, policy=replace(POLICY, max_trials=1)
    )
    low, high = result.trials[1].interval
    assert (result.winner, low < 1 + POLICY.min_speedup < high) == (None, True)
    assert len(list(rates)) == 6 - rounds


def test_the_loose_check_allows_noise_but_no_divergence():
    assert not LOSS.problem(LOSSES, [1.03 * loss for loss in LOSSES], 0, False)
    assert "last losses" in LOSS.problem(LOSSES, [1.2 * loss for loss in LOSSES], 0, False)
    assert "diverges" in LOSS.problem(LOSSES, [*LOSSES[:5], 50, *LOSSES[6:]], 0, False)


def test_the_diagnosis_orders_the_candidates_and_iterable_datasets_keep_their_workers(setup):
    assert in_order(list(setup.book.candidates.values()), ["launch_bound"])[0].id == "compile"
    result = search(setup, lambda _: 100, now=NOW | {"loader.iterable": True})
    assert {name for row in result.trials for name in row.settings} == {"threads"}


def edited(write, text, settings, **survey):
    path = write(text, "train.py")
    survey = Survey(Measured(), [], loaders=[(str(path), 2)], script=str(path), files=[str(path)], **survey)
    (edit,) = script_edits(settings, survey)
    if edit.after is None:
        return None
    lines = text.split("\n")
    start = edit.line - 1
    lines[start : start + len(edit.before.splitlines())] = [edit.after]
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("é = DataLoader(data)", "é = DataLoader(data, num_workers=4)"),
        ("x = DataLoader(d, num_workers=args.workers)  # mine", "x = DataLoader(d, num_workers=4)  # mine"),
        ("x = DataLoader(d, 8, True, None, None, 0)", "x = DataLoader(d, 8, True, None, None, 4)"),
        ("x = data.DataLoader(\n    d,  # mine\n)", "x = data.DataLoader(\n    d,  # mine\n    num_workers=4,\n)"),
        ("x = DataLoader(d, **options)", None),
        ("trainer.train()", None),
    ],
)
def test_loader_edits(write, before, after):
    assert edited(write, f"import torch\n{before}", {"num_workers": 4}) == (after and f"import torch\n{after}")


def test_options_that_come_from_a_caller_are_edited_there(write, tmp_path):
    text = "def make(d, **options):\n    return DataLoader(d, **options)\nx = make(d, num_workers=n)"
    callers = [[(str(tmp_path / "train.py"), 3)]]
    assert edited(write, text, {"num_workers": 4}, callers=callers) == text.replace("=n)", "=4)")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("import torch\ntorch.set_num_threads(n)", "import torch\ntorch.set_num_threads(2)"),
        ("import torch\nimport os\ngo()", "import torch\nimport os\ntorch.set_num_threads(2)\ngo()"),
        (
            "import os\ndef f():\n import torch",
            "import os\nimport torch\ntorch.set_num_threads(2)\ndef f():\n import torch",
        ),
    ],
)
def test_statements_leave_the_script_valid(write, before, after):
    assert edited(write, before, {"threads": 2}) == after


def test_a_long_expression_elsewhere_in_the_script_costs_no_edit(write):
    total = "total = " + " + ".join(["x"] * 600)
    before = f"import torch\ntorch.set_num_threads(n)\n{total}"
    assert edited(write, before, {"threads": 2}) == before.replace("(n)", "(2)")
