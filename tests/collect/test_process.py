"""The workload's process and the bundle, with programs that need no torch."""

import json
import os
import shutil
import signal
import subprocess
import sys
import zipfile

import psutil
import pytest

import frx
from tests.support.project import FRX, eventually, notes_of
from tests.support.traces import training

LOOP = """
    import os, sys, time, frx
    def slow():
        while True:
            time.sleep(0.02)
            yield 1
    for at, batch in zip(range({steps}), frx.instrument_dataloader(slow())):
        with frx.step_context(at, batch), frx.phase("forward"):
            time.sleep(0.002)
"""


def test_output_and_status_pass_through_and_secrets_stay_out(project):
    project.environment |= {"HF_TOKEN": "hf_abcdefgh", "ORDINARY": "plain-value"}
    script = 'echo "out $HF_TOKEN $2"; printf "err\\377" >&2; exit 7'
    command = ("sh", "-c", script, "sh", "--api-key", "sk-12345678")
    with project.start(*FRX, "collect", "--name", "run", "--", *command, text=False) as done:
        out, err = done.communicate()
    assert (done.returncode, out, err[:4]) == (7, b"out hf_abcdefgh sk-12345678\n", b"err\xff")
    with zipfile.ZipFile(project.folder / "runs/run.zip") as archive:
        everything = b"".join(map(archive.read, archive.namelist()))
        assert {"run/manifest.json", "run/raw/trace.jsonl", "run/gpu_metrics.csv", "run/workload.log"} < {
            *archive.namelist()
        }
    assert b"out [hidden] [hidden]" in everything
    assert not [word for word in (b"hf_abc", b"sk-123", b"plain-value") if word in everything]


def test_a_terminal_stays_a_terminal(project):
    ours, theirs = os.openpty()
    with project.start(*FRX, "collect", "--", "sh", "-c", "test -t 1 && echo yes", stdout=theirs) as process:
        process.communicate()
    assert os.read(ours, 5) == b"yes\r\n"


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("name", "reaches_the_job"), [("SIGINT", False), ("SIGTERM", False), ("SIGKILL", False), ("SIGKILL", True)]
)
def test_a_signal_leaves_a_run_and_no_orphan(project, name, reaches_the_job):
    start = """
        import os, subprocess
        apart = subprocess.Popen(["sh", "-c", "trap '' TERM; sleep 300"], start_new_session=True)
        print(os.getpid(), apart.pid, flush=True)
    """
    project.write("train.py", start, LOOP.format(steps=10**6))
    listening = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with project.start(*FRX, "collect", "--name", "run", "--", "python", "train.py", **listening) as process:
        pids = list(map(int, process.stdout.readline().split()))
        eventually(lambda: len(project.events("step")) > 8)
        os.kill(process.pid, signal.Signals[name])
        if reaches_the_job:
            os.kill(pids[0], signal.Signals[name])
        err = process.communicate()[1]
    eventually(lambda: all(map(is_gone, pids)))
    report = project.report()
    assert report.primary == "input_bound"
    assert "cut short" in notes_of(report)["run_cut_short"]
    if name != "SIGKILL":
        assert (process.returncode, "runs/run.zip" in err) == (128 + signal.Signals[name], True)


def test_a_crash_is_stated_and_a_missing_program_leaves_nothing(project):
    project.write("train.py", LOOP.format(steps=5), "os.kill(os.getpid(), 11)")
    result = project.frx("collect", "--name", "run", "--", "python", "train.py")
    assert (result.status, "SIGSEGV" in notes_of(project.report())["workload_failed"]) == (139, True)
    project.frx("collect", "--name", "never", "--", "no-such-program").refused("no-such-program", "PATH")
    assert sorted(path.name for path in (project.folder / "runs").iterdir()) == ["run", "run.zip"]


def test_runs_never_mix(project):
    project.write("frx-job-run/profiler_trace.json", training(load=30_000).text())
    result = project.frx("collect", "--run-id", "run", "--", "true")
    assert (result.status, result.out, "no steps" in result.err) == (0, "", True)
    project.frx("collect", "--name", "run", "--", "true").refused("never overwritten", "run-2")
    project.frx("collect", "--name", "../up", "--", "true").refused("plain folder name")
    assert [project.frx("collect", "--no-zip", "--", "true").err.split()[-1] for _ in range(2)] == [
        "runs/frx-run",
        "runs/frx-run-2",
    ]
    project.frx("analyze", "runs").refused("several runs")
    copy = ("cp", "frx-job-run/profiler_trace.json", "mine")
    project.write("mine/old.json", training().text())
    report = project.collect("--artifact-dir", "mine", command=copy, name="new")
    assert (report.primary, len(report.timelines)) == ("input_bound", 1)


@pytest.fixture
def old_python():
    found = os.environ.get("FRX_TEST_PYTHON39") or shutil.which("python3.9")
    if not found or subprocess.run([found, "-V"], capture_output=True).returncode:
        pytest.skip("there is no Python 3.9; FRX_TEST_PYTHON39 names one")
    return found


def test_the_workload_keeps_its_interpreter_and_its_sitecustomize(project, old_python):
    (project.folder / "bin").mkdir()
    (project.folder / "bin/python").symlink_to(old_python)
    project.write("site/sitecustomize.py", "ours = 52")
    project.environment |= {
        "PATH": f"{project.folder}/bin:{os.environ['PATH']}",
        "PYTHONPATH": str(project.folder / "site"),
    }
    script = """
        import sys, sitecustomize
        print(sys.version_info[:2], sitecustomize.ours, [path for path in sys.path if "frx/recorder" in path])
    """
    project.write("train.py", script)
    report = project.collect("--mark", "train.py:2")
    assert (project.result.out.split("\n")[0], report.run.ranges[0].entries) == ("(3, 9) 52 []", 1)


@pytest.mark.parametrize(
    ("fault", "note"),
    [
        ("sys.modules['_frx_recorder'].active.journal.add = None", "recorder_failed"),
        ("sys.modules['_frx_recorder'].active.log._path = '/dev/full'", "run_cut_short"),
    ],
)
def test_a_fault_or_a_full_disk_does_not_stop_the_job(project, fault, note):
    project.write("train.py", LOOP.format(steps=6), fault + "\n", LOOP.format(steps=6), "print('done')")
    result = project.frx("collect", "--name", "run", "--", "python", "train.py")
    assert (result.status, result.out[:5], project.report().steps.count) == (0, "done\n", 6)
    assert note in notes_of(project.report())


def test_production_mode_stays_small(project):
    script = """
        import frx
        for at in range(50_000):
            with frx.step_context(at): print("x" * 99)
    """
    project.write("train.py", script)
    project.write("frx.yaml", "collect: {mode: production, max_log_mb: 0.5}")
    assert project.collect("--config", "frx.yaml").steps.count == 50_000
    assert len(project.events("step")) < 1600
    assert sum(path.stat().st_size for path in (project.folder / "runs/run").rglob("*")) < 1.2e6
    project.write("frx.yaml", "collect: {mdoe: dev}")
    project.frx("collect", "--config", "frx.yaml", "--", "true").refused('did you mean "mode"')


def test_the_sdk_records_alone_and_is_light(project):
    start = """
        import sys, frx
        frx.step_context
        assert not {"numpy", "yaml", "psutil", "torch"} & {*sys.modules}
        assert len(frx.instrument_dataloader([1, 2], loader_name="two")) == 2
        with frx.step_context(0), frx.phase("before init"): pass
        print(frx.init(job_name="mine", run_id="first", derived_summary_path="copy.json")["run_dir"])
    """
    project.write("train.py", start, LOOP.format(steps=30))
    folders = [project.run(sys.executable, "train.py").out.strip() for _ in range(2)]
    assert folders == [str(project.folder / "traces" / name) for name in ("first", "first-2")]
    report = frx.analyze(folders[0])
    assert (report.primary, report.steps.count, "run_cut_short" in notes_of(report)) == ("input_bound", 30, False)
    assert json.loads((project.folder / "copy.json").read_text())["primary"] == "input_bound"
    assert project.collect().steps.count == 31  # it records from the start


def test_an_unmarked_loader_gets_no_verdict(project):
    project.write("train.py", LOOP.format(steps=10).replace("frx.instrument_dataloader", ""))
    report = project.collect()
    assert (report.findings, "input_bound" in [one.rule for one in report.run.undecided]) == ((), True)


def test_damaged_rows_are_skipped_and_a_newer_bundle_is_refused(project, run):
    project.write("train.py", LOOP.format(steps=10))
    project.collect()
    events, manifest = (project.folder / "runs/run" / name for name in ("raw/trace.jsonl", "manifest.json"))
    events.write_text(events.read_text().replace('"count":1', '"count":-1', 1) + '{"event_type":"st')
    assert (project.report().steps.count, "damaged_rows" in notes_of(project.report())) == (9, True)
    manifest.write_text(manifest.read_text().replace('"format_version": 1', '"format_version": 2'))
    run("analyze", manifest.parent).refused("upgrade frx")
