"""What a run says of the recorder itself."""

import sys

import pytest

import frx
from tests.support.project import TRAINING, eventually, notes_of

LOOP = """
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    for x, y in DataLoader(Samples(30)):
        loss_of(x, y).backward()
        optimizer.step()
"""


def test_the_report_says_what_recording_cost(project, torch):
    project.write("train.py", TRAINING, LOOP)
    said = notes_of(project.collect())["recording_cost"]
    facts = frx.facts(project.folder / "runs/run").set_index("name")["value"]
    assert "paused the job" in said
    assert "6 step(s)" in said
    assert "left out" in said
    assert facts["recording.paused"] > 0
    assert facts["recording.bookkeeping"] > 0
    assert "paused" not in notes_of(project.collect("--mode", "production", name="other"))["recording_cost"]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["sh", "-c", f"PYTHONPATH=. {sys.executable} wait.py"], "PYTHONPATH is replaced"),
        (["env", "-i", sys.executable, "wait.py"], "environment is cleared"),
        ([sys.executable, "-uI", "wait.py"], "started with -I"),
        (["true"], "in any process"),
    ],
)
def test_collect_says_that_the_recorder_did_not_load(project, command, cause):
    wait_to_be_seen = """
        import pathlib, time
        def samples(): return pathlib.Path("runs/frx-run/host_metrics.csv").read_text().count("\\n")
        enough = samples() + 2
        while samples() < enough: time.sleep(0.02)
    """
    project.write("wait.py", wait_to_be_seen)
    result = project.frx("collect", "--sample-interval-ms", "100", "--", *command)
    assert result.status == 0
    assert "The recorder did not load" in result.err
    assert cause in result.err


def test_a_script_without_steps_is_not_blamed_on_the_loading(project):
    assert "did not load" not in project.frx("collect", "--", sys.executable, "-W", "ignore", "-c", "-1", "-I").err


def test_what_a_finished_job_leaves_running_is_left_alone(project):
    upload = f"while [ ! -e go ]; do sleep 0.05; done; {sys.executable} -c 'print(1)' > uploaded 2>&1"
    project.write("upload.sh", upload)
    assert project.frx("collect", "--", "sh", "-c", "timeout 60 sh upload.sh >/dev/null 2>&1 &").status == 0
    project.write("go", "")
    uploaded = project.folder / "uploaded"
    eventually(lambda: uploaded.exists() and uploaded.read_text() == "1\n")


def test_output_and_errors_that_go_to_one_file_keep_their_order(project):
    project.write("both.py", "import os\nfor n in range(400): os.write(1 + n % 2, b'%d\\n' % n)")
    result = project.run("sh", "-c", f"{sys.executable} -m frx collect -- python both.py 2>&1")
    assert result.out.split()[:400] == list(map(str, range(400)))
