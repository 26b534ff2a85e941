"""A user's folder, with frx run in it as a process of its own."""

import contextlib
import json
import os
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import frx


@dataclass
class Result:
    status: int
    out: str
    err: str

    def __post_init__(self):
        assert "frx: unexpected " not in self.err, self.err

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    def refused(self, *words):
        assert (self.status, self.out) == (1, "")
        assert "frx: " in self.err
        assert "Traceback" not in self.err
        for word in words:
            assert word in self.err


TWO_RANKS = (
    "torchrun", "--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1",
    "--nproc-per-node", "2", "train.py",
)  # fmt: skip
FRX = [sys.executable, "-m", "frx"]
# A model and a dataset whose samples take `delay` seconds each. A script goes on from here.
TRAINING = """\
import json, os, sys, time
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset
torch.manual_seed(0)
torch.set_num_threads(1)
class Samples(Dataset):
    def __init__(self, size, delay=0): self.x, self.delay = torch.randn(size, 16), delay
    def __len__(self): return len(self.x)
    def __getitem__(self, at):
        if self.delay: time.sleep(self.delay)
        return self.x[at], self.x[at].sum(0, keepdim=True)
model = nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Dropout(0.1), nn.Linear(32, 1))
def loss_of(x, y): return ((model(x) - y) ** 2).mean()
"""


class Project:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        self.environment = {**os.environ, "PATH": path}

    def write(self, name, *texts):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(textwrap.dedent(text).lstrip("\n") for text in texts))
        return path

    def line_of(self, name, text):
        return next(at for at, line in enumerate((self.folder / name).read_text().split("\n"), 1) if text in line)

    @contextlib.contextmanager
    def start(self, *command, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL, "text": True}
        with subprocess.Popen(list(map(str, command)), cwd=self.folder, env=self.environment, **pipes | options) as one:
            try:
                yield one
            finally:
                one.kill()

    def run(self, *command):
        with self.start(*command) as process:
            out, err = process.communicate(timeout=200)
        return Result(process.returncode, out, err)

    def frx(self, *words):
        return self.run(*FRX, *words)

    def collect(self, *flags, command=("python", "train.py"), name="run"):
        """The report on a run that succeeds."""
        self.result = self.frx("collect", "--name", name, *flags, "--", *command)
        assert self.result.status == 0, self.result.err
        report = self.report(name)
        assert "recorder_failed" not in notes_of(report), report.notes
        return report

    def report(self, name="run"):
        return frx.analyze(self.folder / "runs" / name)

    def events(self, kind, name="run"):
        lines = (self.folder / "runs" / name / "raw" / "trace.jsonl").read_text().splitlines()
        return [event for event in map(json.loads, lines) if event["event_type"] == kind]

    def files(self):
        files = (path for path in self.folder.rglob("*") if path.relative_to(self.folder).parts[0] != "runs")
        return {str(path.relative_to(self.folder)): path.is_file() and path.read_bytes() for path in files}


def notes_of(report):
    return {note.id: note.message for note in report.notes}


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)
