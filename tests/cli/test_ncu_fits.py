"""The ncu command fits the installed ncu and the local GPU, and neither hangs nor runs without end."""

import json
import subprocess

import pytest

from frx.collect.ncu_command import MOST_LAUNCHES
from tests.support.ncu_files import Launch, wide

SPILLS = "sass__inst_executed_register_spilling"


@pytest.fixture(params=["ncu", "old_ncu"])
def real_ncu(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("gpu", ["T4", "A100", "L4", "H100", "Orin"])
def test_the_real_ncu_lists_every_counter_and_takes_every_option(run, monkeypatch, real_ncu, gpu):
    monkeypatch.setenv("FRX_NCU", str(real_ncu))
    plan = run("ncu-command", "--json", "--gpu-model", gpu, "--", "true").json
    counters = [metric for metric in plan["metrics"] if "." in metric]
    bases = ",".join({metric.partition(".")[0] for metric in counters})
    query = [real_ncu, "--query-metrics-mode", "suffix", "--csv", "--chips", plan["chips"][0], "--metrics", bases]
    listed = subprocess.run(query, capture_output=True, text=True, check=True).stdout
    assert len(counters) > 50
    assert [metric for metric in counters if f'"{metric}"' not in listed] == []
    assert any("dram__bytes" in metric for metric in counters) == (gpu != "Orin")
    done = subprocess.run(plan["command"], capture_output=True, text=True, check=False)
    assert any(words in done.stdout + done.stderr for words in ("CUDA driver", "No kernels were profiled"))


def test_a_live_run_asks_only_for_names_that_this_ncu_has(run, replaying_ncu, real_ncu, request):
    recorded = replaying_ncu(wide(), real=real_ncu)
    assert run("profile", "--json", "--", "true").json["primary"] == "uncoalesced_access"
    assert (SPILLS in recorded.read_text()) == (request.node.callspec.params["real_ncu"] == "ncu")


def test_a_command_for_another_machine_runs_on_an_old_ncu(run, replaying_ncu, old_ncu, monkeypatch):
    monkeypatch.setenv("FRX_NCU", "")
    words = run("ncu-command", "--json", "--", "true").json["command"]
    options = words[words.index("ncu") + 1 :]
    stand_in = replaying_ncu("", real=old_ncu).with_name("ncu")
    assert subprocess.run([stand_in, *options], check=False).returncode == 0
    options[options.index("--metrics") + 1] += f",{SPILLS}"
    assert "Failed to find metric" in subprocess.run([stand_in, *options], capture_output=True, text=True).stderr


def test_an_ncu_that_is_older_than_the_gpu_is_named(run, old_ncu, monkeypatch):
    monkeypatch.setenv("FRX_NCU", old_ncu)
    assert "does not know this GPU's chip (gb100)" in run("ncu-command", "--gpu-model", "B200").err


def test_the_local_gpu_chooses_the_metrics(project, nvml_library):
    project.environment.pop("CUDA_VISIBLE_DEVICES", None)
    project.environment["LD_LIBRARY_PATH"] = nvml_library
    plan = project.frx("ncu-command", "--json").json
    assert plan["chips"] == ["ad102"]
    for wanted in ("sm__pipe_tensor_cycles_active_v2", "sm__ops_path_tensor_"):
        assert any(metric.startswith(wanted) for metric in plan["metrics"])
    assert project.frx("ncu-command", "--json", "--gpu-model", "H100").json["chips"] == ["gh100"]


@pytest.mark.parametrize(
    ("flags", "skips_nccl", "is_bounded"),
    [
        ([], True, True),
        (["--kernel-name", "scale"], False, True),
        (["--all-launches"], True, False),
        (["--ncu-arg", "-c 5 -k scale"], False, False),
        (["--ncu-arg", "--replay-mode=range"], False, False),
    ],
)
def test_the_defaults_are_stated_and_give_way_to_the_user(run, flags, skips_nccl, is_bounded):
    result = run("ncu-command", *flags)
    assert ("nccl" in result.out, "NCCL" in result.err) == (skips_nccl, skips_nccl)
    assert (f"--launch-count {MOST_LAUNCHES}" in result.out, "only the first" in result.err) == (is_bounded, is_bounded)


def test_a_profile_that_met_the_bound_says_so(run, replaying_ncu):
    recorded = replaying_ncu(wide(*[Launch()] * MOST_LAUNCHES))
    assert "launch_limit" in [note["id"] for note in run("profile", "--json", "--", "true").json["notes"]]
    assert "regex:^(?!nccl)" in json.loads(recorded.read_text())
