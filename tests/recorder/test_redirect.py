"""A program sees the same file system with and without the overlay, and with it changes nothing."""

import os
import sys

import pytest

from frx.collect.record import Request, Trial, record
from frx.collect.settings import Detail

# Seeded operations on a few names, each followed by all that can be seen.
PROGRAM = """
    import os, pathlib, random, shutil, sqlite3, sys, tempfile
    names = ["a", "b", "link", "d", "d/a", "d/e", "d/e/a", "new", "new/a", "dlink/a", "d/../b"]
    def write(name, mode):
        with open(name, mode) as file: file.write(str(random.random())[:5])
    def atomically(name):
        descriptor, draft = tempfile.mkstemp(dir=".")
        os.write(descriptor, b"new"), os.close(descriptor)
        try: os.replace(draft, name)
        except OSError: os.unlink(draft)
    def by_descriptor(name):
        folder = os.open("d", os.O_RDONLY)
        try: os.unlink("a", dir_fd=folder)
        finally: os.close(folder)
    operations = [
        lambda a, b: write(a, random.choice(["w", "a", "x", "r+"])), lambda a, b: pathlib.Path(a).write_text("path"),
        lambda a, b: os.remove(a), lambda a, b: os.rename(a, b), lambda a, b: os.makedirs(a), lambda a, b: os.rmdir(a),
        lambda a, b: shutil.rmtree(a), lambda a, b: shutil.copy2(a, b), lambda a, b: atomically(a),
        lambda a, b: os.truncate(a, 1), lambda a, b: pathlib.Path(a).touch(), lambda a, b: by_descriptor(a),
        lambda a, b: os.symlink(os.path.abspath("b"), a), lambda a, b: pathlib.Path(a).unlink(),
    ]
    def seen():
        for folder, folders, files in sorted(os.walk(".")):
            paths = sorted(pathlib.Path(folder, name) for name in files)
            yield folder, sorted(folders), [(p.name, p.is_symlink(), p.is_file() and p.read_text()) for p in paths]
    random.seed(sys.argv[1])
    for _ in range(60):
        at, a, b = random.randrange(len(operations)), random.choice(names), random.choice(names)
        try: operations[at](a, b); failed = False
        except OSError: failed = True
        print(at, a, b, failed, list(seen()))
    database = sqlite3.connect("runs.db")
    database.execute("CREATE TABLE t(x)"), database.commit()
"""


def trial(project, monkeypatch, command):
    monkeypatch.chdir(project.folder)
    folder = project.folder / "runs" / "trial"
    folder.mkdir(parents=True)
    return record(Request(command, Detail(), trial=Trial(5)), folder)


@pytest.mark.parametrize("seed", range(12))
def test_the_overlay_behaves_as_the_file_system(project, tmp_path, monkeypatch, seed):
    for name in ("a", "b", "d/a", "d/e/a"):
        project.write(f"data/{name}", name)
    project.write("data/runs.db", "")
    (project.folder / "data/link").symlink_to("a")
    (project.folder / "data/dlink").symlink_to("d")
    project.write("program.py", "import os; os.chdir('data')\n", PROGRAM)
    python = sys.executable
    if seed % 3 == 0:
        python = os.environ.get("FRX_TEST_PYTHON39") or python
    before = project.files()
    collected = trial(project, monkeypatch, [python, "program.py", str(seed)])
    assert (project.files(), collected.bundle.manifest["notes"]) == (before, [])
    assert collected.bundle.log.read_text().splitlines() == project.run(python, "program.py", seed).out.splitlines()
    assert project.files() != before
