"""What a run says of the recorder itself."""

import sys

import pytest

import frx
from tests.support.project import TRAINING, TWO_RANKS, eventually, notes_of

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
    assert ("paused the job" in said, "6 step(s)" in said, "left out" in said) == (True, True, True)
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
    project.write("wait.py", "import time; time.sleep(1)")
    result = project.frx("collect", "--sample-interval-ms", "100", "--", *command)
    assert (result.status, "The recorder did not load" in result.err, cause in result.err) == (0, True, True)


def test_a_script_without_steps_is_not_blamed_on_the_loading(project):
    assert "did not load" not in project.frx("collect", "--", sys.executable, "-W", "ignore", "-c", "-1", "-I").err


def test_what_a_finished_job_leaves_running_is_left_alone(project):
    upload = f"while [ ! -e go ]; do sleep 0.05; done; {sys.executable} -c 'print(1)' > uploaded 2>&1"
    project.write("upload.sh", upload)
    assert project.frx("collect", "--", "sh", "-c", "timeout 60 sh upload.sh >/dev/null 2>&1 &").status == 0
    project.write("go", "")
    uploaded = project.folder / "uploaded"
    eventually(lambda: uploaded.exists() and uploaded.read_text() == "1\n", 30)


def test_a_slow_rank_is_found_under_ddp_without_a_hook_in_backward(project, torch):
    script = """
        torch.distributed.init_process_group("gloo")
        model = nn.parallel.DistributedDataParallel(model)
        optimizer = torch.optim.SGD(model.parameters(), 0.01)
        for x, y in DataLoader(Samples(20)):
            time.sleep(0.15 if torch.distributed.get_rank() == 1 else 0.05)
            loss_of(x, y).backward()
            optimizer.step()
        torch.distributed.destroy_process_group()
    """
    project.write("train.py", TRAINING, script)
    project.environment["GLOO_SOCKET_IFNAME"] = "lo"
    report = project.collect("--mode", "production", command=TWO_RANKS)
    assert [(finding.rule, finding.rank) for finding in report.findings] == [("straggler", 1)]


def test_output_and_errors_that_go_to_one_file_keep_their_order(project):
    project.write("both.py", "import os\nfor n in range(400): os.write(1 + n % 2, b'%d\\n' % n)")
    result = project.run("sh", "-c", f"{sys.executable} -m frx collect -- python both.py 2>&1")
    assert result.out.split()[:400] == list(map(str, range(400)))
