"""Unmodified scripts on real PyTorch."""

import re
import shutil
import sys
from statistics import geometric_mean

import pytest

from frx.collect.settings import Detail
from frx.tune.ledger import Ledger
from frx.tune.loss import distance
from frx.tune.runs import Runner, TrialSteps
from frx.tune.script_edits import script_edits
from tests.support.project import TRAINING

pytestmark = pytest.mark.usefixtures("torch")
LOOP = """
    loader = DataLoader({dataset}, batch_size=4, shuffle={shuffle}, num_workers={workers})
    optimizer = {optimizer}(model.parameters(), 0.01)
    for epoch in range(9):
        for x, y in loader:
            loss = loss_of(x, y)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            {more}
"""
# A search starts its script up to 17 times, and torch.optim imports the compiler, which is a third of each start.
PLAIN_SGD = """
    class PlainSGD:
        def __init__(self, parameters, rate): self.parameters, self.rate = list(parameters), rate
        def zero_grad(self): model.zero_grad()
        def step(self):
            for parameter in self.parameters: parameter.data -= self.rate * parameter.grad
"""


def loop(dataset, workers=0, shuffle=True, more="", optimizer="torch.optim.SGD"):
    return LOOP.format(dataset=dataset, workers=workers, shuffle=shuffle, more=more, optimizer=optimizer)


def speedup_by_the_scripts_clock(project, first_step, last_step):
    """Return the gain of workers in the finals, from the lines that the script printed as each step ended."""
    seconds = {"0": [], "2": []}
    for log in project.folder.glob("runs/frx-tune/trials/*/workload.log"):
        ends = re.findall(r"^workers (\d) at (\S+)", log.read_text(), re.MULTILINE)
        if len(ends) >= last_step:
            workers, start = ends[first_step - 2]
            _, end = ends[last_step - 1]
            seconds[workers].append(float(end) - float(start))
    return geometric_mean(seconds["0"]) / geometric_mean(seconds["2"])


def test_a_slow_dataset_gets_workers_and_the_edit(project):
    more = "open('log.txt', 'w').write(os.environ['WANDB_MODE']); "
    more += "print('workers', loader.num_workers, 'at', time.perf_counter(), flush=True)"
    project.write("train.py", TRAINING, PLAIN_SGD, loop("Samples(400, 0.02)", more=more, optimizer="PlainSGD"))
    project.write("log.txt", "mine")
    before = project.files()
    flags = ("--safe", "--max-trials", "1", "--measure-steps", "16")
    report = project.frx("tune", *flags, "--json", "--", "python", "train.py").json
    assert (report["diagnosis"][0], report["winner"]["settings"]) == ("input_bound", {"num_workers": 2})
    assert report["winner"]["speedup"] == pytest.approx(speedup_by_the_scripts_clock(project, 6, 21), rel=0.15)
    assert list(report["checks"].values()) == [
        "only steps 6 to 21",
        "compared step by step with the baseline's",
        "not measured",
    ]
    assert "first_epoch_only" in [note["id"] for note in report["notes"]]
    assert project.files() == before
    runs = sorted((project.folder / "runs/frx-tune/trials").iterdir())
    resumed = project.frx("tune", *flags, "--resume", "runs/frx-tune", "--", "python", "train.py")
    assert sorted((project.folder / "runs/frx-tune/trials").iterdir()) == runs
    assert f"train.py:{project.line_of('train.py', 'loader = ')}  " in resumed.out
    assert "+ loader = DataLoader(Samples(400, 0.02), batch_size=4, shuffle=True, num_workers=2)" in resumed.out


def test_a_tuned_script_gets_no_winner(project):
    # Each step ends at a fixed time after the one before, as it would behind a GPU, so load on the host adds no noise.
    pacing = """
        due = 0
        def keep_pace():
            global due
            due = (due or time.perf_counter()) + 0.1
            time.sleep(max(due - time.perf_counter(), 0))
    """
    tuned = loop("Samples(400, 0.002)", workers=2, more="keep_pace()", optimizer="PlainSGD")
    project.write("train.py", TRAINING, PLAIN_SGD, pacing, tuned)
    result = project.frx("tune", "--max-trials", "2", "--measure-steps", "16", "--", "python", "train.py")
    assert (result.status, result.out.count("x  raced") + result.out.count("x  finalist")) == (0, 2)
    assert "Nothing beats the baseline" in result.out


def test_workers_that_would_lose_a_datasets_cache_do_not_win(project):
    dataset = """
        import functools
        class Cached(Samples):
            __getitem__ = functools.cache(Samples.__getitem__)
    """
    project.write("train.py", TRAINING, PLAIN_SGD, dataset, loop("Cached(160, 0.01)", optimizer="PlainSGD"))
    report = project.frx("tune", "--max-trials", "1", "--json", "--", "python", "train.py").json
    assert (report["winner"], report["trials"][1]["speedup"] < 1) == (None, True)
    assert "whole epochs" in report["checks"]["time"]


@pytest.fixture
def trials(project, monkeypatch):
    def start(*texts, timeout_s=None):
        project.write("train.py", *texts)
        monkeypatch.chdir(project.folder)
        runner = Runner([sys.executable, "train.py"], Detail(), Ledger(project.folder / "runs"), timeout_s)
        survey = runner.survey(TrialSteps(2, 10), lambda _: [])
        return survey, lambda **settings: runner.run(settings, TrialSteps(2, 10), "")

    return start


def test_random_augmentation_and_short_epochs_keep_the_loss_in_an_unseeded_script(trials):
    dataset = """
        import random, numpy
        class Noisy(Samples):
            def __getitem__(self, at):
                return self.x[at] + torch.randn(16) + random.random(), torch.rand(1) + numpy.random.rand()
    """
    survey, run = trials(TRAINING.replace("torch.manual_seed(0)", ""), dataset, loop("Noisy(16)"))
    tuned = run(num_workers=2, persistent_workers=True, prefetch_factor=4, threads=2)
    assert (survey.draws_random, tuned.rejection, len(tuned.losses)) == (True, None, 12)
    assert tuned.losses == run().losses


def test_what_does_not_take_effect_is_rejected(trials):
    dataset = """
        class Stream(torch.utils.data.IterableDataset):
            def __iter__(self): return iter(zip(torch.randn(99, 16), torch.randn(99, 1)))
    """
    more = "if torch.get_num_threads() == 3: raise MemoryError\n            if torch.get_num_threads() == 4: os.abort()"
    survey, run = trials(TRAINING, dataset, loop("Stream()", shuffle=False, more=more))
    assert survey.measured.values["loader.iterable"]
    assert run(num_workers=2).rejection == "num_workers did not take effect: it was 0"
    assert run(threads=3).rejection == "it ran out of memory"
    assert run(threads=4).rejection.startswith("it crashed")


def test_precision_and_batch_size_take_effect(trials):
    survey, run = trials(TRAINING, loop("Samples(400)"))
    lower = run(autocast="bfloat16", matmul_precision="high")
    larger = run(batch_size=8)
    assert (lower.rejection, larger.rejection) == (None, None)
    assert 0 < distance(survey.measured.losses, lower.losses) < 0.05
    assert larger.samples_per_s == pytest.approx(8 * larger.steps_per_s)


@pytest.mark.skipif(not shutil.which("g++"), reason="torch.compile needs a C++ compiler")
def test_compile_takes_effect_and_keeps_the_loss(trials):
    survey, run = trials(TRAINING, loop("Samples(400)"))
    compiled = run(compile="default")
    assert compiled.rejection is None
    assert distance(survey.measured.losses, compiled.losses) < 1e-4
    assert [edit.after for edit in script_edits({"compile": "default"}, survey)] == [
        "model.forward = torch.compile(model.forward)"
    ]
