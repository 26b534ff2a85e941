"""A process of a trial either has its writes redirected, or cannot write."""

import sys

import pytest

from frx.collect.protection import SETTING, protection_in_force
from frx.errors import FrxError

SAVES = """
    import os
    def attempt(action):
        try: action()
        except OSError: pass
    attempt(lambda: open("ckpt/model.pt", "w").write("overwritten"))
    attempt(lambda: os.truncate("ckpt/model.pt", 1))
    attempt(lambda: open("ckpt/new.txt", "w").close())
    attempt(lambda: os.rename("ckpt/model.pt", "moved.pt"))
    attempt(lambda: os.remove("ckpt/model.pt"))
    print("tried everything")
"""
STEPS = """
    import frx, time
    for step in range(1000):
        with frx.step_context(step): time.sleep(0.005)
"""
WITHOUT_THE_RECORDER = {
    "launcher": ["bash", "-c", "export PYTHONPATH=.; python saves.py"],
    "env -i": ["env", "-i", sys.executable, "saves.py"],
    "python -I": ["python", "-I", "saves.py"],
    "shell": ["sh", "-c", "echo overwritten > ckpt/model.pt; rm -r ckpt; echo tried everything"],
}


@pytest.fixture(params=["landlock", "mounts", "recorder"])
def method(request, project, monkeypatch):
    monkeypatch.setenv(SETTING, request.param)
    try:
        protection_in_force()
    except FrxError as error:
        pytest.skip(str(error))
    project.environment[SETTING] = request.param
    project.write("ckpt/model.pt", "mine")
    project.write("saves.py", SAVES)
    return request.param


def refine(project, *command, flags=()):
    return project.frx("refine", "--rounds", "1", "--steps", "8", *flags, "--", *command)


@pytest.mark.parametrize("name", WITHOUT_THE_RECORDER)
def test_a_process_without_the_recorder_changes_nothing(project, method, name):
    before = project.files()
    result = refine(project, *WITHOUT_THE_RECORDER[name])
    assert project.files() == before
    result.refused("was not started" if method == "recorder" else "The recorder did not load")
    assert ("tried everything" in result.err) == (method != "recorder")


def test_the_children_of_a_recorded_script_change_nothing(project, method):
    script = """
        import contextlib, multiprocessing, os, runpy, subprocess, sys
        def spawn_without_the_recorder():
            os.environ["PYTHONPATH"] = "."
            process = multiprocessing.get_context("spawn").Process(target=runpy.run_path, args=("saves.py",))
            process.start(), process.join()
        if __name__ == "__main__":
            subprocess.run([sys.executable, "saves.py"], check=True)
            for start in (
                lambda: subprocess.run([sys.executable, "-I", "saves.py"]),
                lambda: subprocess.run([sys.executable, "saves.py"], env={}),
                lambda: subprocess.run("rm -r ckpt", shell=True),
                lambda: os.system("rm -r ckpt"),
                lambda: os.waitpid(os.posix_spawnp("rm", ["rm", "-r", "ckpt"], os.environ), 0),
                spawn_without_the_recorder,
            ):
                with contextlib.suppress(PermissionError): start()
            runpy.run_path("steps.py")
    """
    project.write("train.py", script)
    project.write("steps.py", STEPS)
    before = project.files()
    result = refine(project, "python", "train.py")
    assert (result.status, "8 steps" in result.err, project.files()) == (0, True, before)


def test_tune_is_confined_too(project, method):
    before = project.files()
    project.frx("tune", "--", *WITHOUT_THE_RECORDER["launcher"]).refused()
    assert project.files() == before


@pytest.mark.parametrize("method", ["landlock", "mounts"], indirect=True)
def test_a_launcher_writes_its_log_only_where_it_is_allowed(project, method):
    project.write("steps.py", STEPS)
    command = ("sh", "-c", "mkdir -p logs && python steps.py > logs/out.txt")
    refusal = refine(project, *command)
    refusal.refused("--allow-writes")
    assert "PYTHONPATH" not in refusal.err
    assert refine(project, *command, flags=("--allow-writes", "logs")).status == 0
    assert sorted(path.name for path in (project.folder / "logs").iterdir()) == ["out.txt"]


@pytest.mark.parametrize("method", ["landlock"], indirect=True)
def test_a_training_that_nothing_would_stop_is_ended(project, method, torch):
    project.write("endless.py", "import time, torch; time.sleep(150); print('never stopped')")
    result = refine(project, "bash", "-c", "export PYTHONPATH=.; python endless.py")
    result.refused("PYTHONPATH is replaced")
    assert "never stopped" not in result.err


def test_a_missing_program_leaves_nothing(project, method):
    refine(project, "no-such-program").refused("not on PATH")
    assert not list((project.folder / "runs").iterdir())
