"""What commit 4cf08b2 offered and stored keeps working. The files beside this one are never written again."""

import inspect
import json
import shlex
import urllib.error
import urllib.request
from pathlib import Path

import pytest

import frx
from tests.released import answers, interface
from tests.support.project import FRX

RELEASED = json.loads(Path(__file__).with_name("interface.json").read_text())
ANSWERS = json.loads(Path(__file__).with_name("answers.json").read_text())


@pytest.fixture(scope="module")
def current():
    return interface.describe()


@pytest.fixture
def stored(project, no_gpu):
    answers.unpack(project.folder)
    return project


@pytest.mark.parametrize("command", RELEASED["commands"])
def test_a_command_takes_the_arguments_that_it_took(current, command):
    now = current["commands"][command]
    for name, was in RELEASED["commands"][command].items():
        assert (now[name]["values"], now[name]["required"] <= was["required"]) == (was["values"], True), name
        assert not now[name]["choices"] or (was["choices"] and {*was["choices"]} <= {*now[name]["choices"]}), name
    assert [name for name in now if now[name]["required"] and name not in RELEASED["commands"][command]] == []


@pytest.mark.parametrize("name", RELEASED["python"])
def test_a_function_takes_the_calls_that_it_took(current, name):
    was, now = RELEASED["python"][name] or [], current["python"][name] or []
    assert [parameter for parameter in was if parameter not in now] == []
    positional = [parameter for parameter in was if "POSITIONAL" in parameter[1]]
    assert now[: len(positional)] == positional
    for added in (parameter for parameter in now if parameter not in was):
        assert added[2] is not None or added[1] == inspect.Parameter.VAR_KEYWORD.name


@pytest.mark.parametrize("kind", ["rules", "limits", "candidates"])
def test_names_stay(current, kind):
    assert {*RELEASED[kind]} - {*current[kind]} == set()


def test_facts_stay_with_their_units(current):
    assert {name: current["facts"].get(name) for name in RELEASED["facts"]} == RELEASED["facts"]


def test_gpu_names_stay(setup):
    assert [name for name in RELEASED["gpus"] if not setup.book.specs.named(name)] == []


@pytest.mark.parametrize("command", ANSWERS)
def test_a_command_gives_its_status_and_its_keys(stored, request, command):
    if ".cu" in command or "case-study run" in command:
        request.getfixturevalue("nvrtc")
    result = stored.frx(*shlex.split(command))
    assert result.status == ANSWERS[command]["status"], result.err
    assert {*ANSWERS[command]["keys"]} - {*answers.answer_of(command, result.status, result.out)["keys"]} == set()


@pytest.mark.parametrize("name", ["runs/bundle", "runs/bundle.zip"])
def test_a_stored_bundle_opens_whole(stored, name):
    saved = json.loads((stored.folder / "run_report.json").read_text())
    report = frx.analyze(stored.folder / name)
    assert (report.primary, report.steps.count, report.steps.shares) == ("input_bound", 14, saved["steps"]["shares"])
    assert report["run"]["waits"] == saved["run"]["waits"]
    assert [note.id for note in report.notes] == [note["id"] for note in saved["notes"]]


def test_a_stored_config_and_its_rule_folder_take_effect(stored):
    report = frx.analyze(stored.folder / "profile.csv", config=stored.folder / "frx.yaml")
    assert "register_budget" in [finding.rule for finding in report.findings]
    assert "tail_effect" not in report.kernels[0].ruled_out


@pytest.mark.parametrize("command", [one for one in answers.COMMANDS if "--resume" in one and ".cu" not in one])
def test_a_stored_search_resumes_without_running_a_trial(stored, command):
    before = sorted((stored.folder / "runs").rglob("*"))
    result = stored.frx(*shlex.split(command)).json
    assert sorted((stored.folder / "runs").rglob("*")) == before
    assert result["lines"][0]["line"] == 12 if "lines" in result else result["winner"]["settings"] == {"num_workers": 2}


def test_the_routes_of_view_stay(stored):
    stored.environment["BROWSER"] = "true"
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with stored.start(*FRX, "view", "--port", "0") as server:
        home = server.stdout.readline().strip().rstrip("/")
        assert opener.open(f"{home}/").headers.get_content_type() == "text/html"
        upload = (stored.folder / "profile.csv").read_bytes()
        address = opener.open(f"{home}/analyze?name=profile.csv", upload).read().decode()
        assert address.startswith("/report/")
        assert b"uncoalesced_access" in opener.open(home + address).read()
        for path, body, status in (("/analyze?name=a.csv", b"nothing", 422), ("/report/other", None, 404)):
            with pytest.raises(urllib.error.HTTPError, match=str(status)):
                opener.open(home + path, body)
