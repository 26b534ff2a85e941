"""A stand-in endpoint on loopback, for the faults."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from frx.ask.figures import unsupported_figures
from tests.support.places import ROOT

PROFILE = ROOT / "examples/strided_scale/profile.csv"
KEY = "sk-made-up-0123456789"


def events(*pieces, end="data: [DONE]\n\n"):
    return "".join(f"data: {json.dumps({'choices': [{'delta': {'content': piece}}]})}\n\n" for piece in pieces) + end


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"], body))
        status, text = self.server.reply
        if body["model"] == "reasoning" and "max_tokens" in body:
            complaint = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
            status = 400
            text = json.dumps({"error": {"message": complaint}})
        if text is None:
            time.sleep(1)
            return
        self.send_response(status)
        kind = "text/event-stream" if text.startswith(("data", ":")) else "application/json"
        for name, value in (("Content-Type", kind), ("Retry-After", "7"), ("Location", "/elsewhere")):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as own:
        own.requests = []
        own.reply = (200, events("Swap the indices."))
        threading.Thread(target=own.serve_forever, args=(0.02,), daemon=True).start()
        for name, value in (("URL", f"http://127.0.0.1:{own.server_port}/v1/"), ("MODEL", "tiny"), ("API_KEY", KEY)):
            monkeypatch.setenv(f"FRX_LLM_{name}", value)
        monkeypatch.chdir(tmp_path)
        yield own
        own.shutdown()


def assert_no_key(result, folder):
    assert KEY not in result.out + result.err + "".join(path.read_text() for path in folder.glob("frx_*"))


def test_the_answer_is_marked_checked_and_saved(run, server, tmp_path):
    server.reply = (200, ": alive\n\n" + events("It wins 4", "1.7x \x1b[2Jwith ", KEY[:9], KEY[9:], " asks"))
    result = run("--debug", "explain", PROFILE, "--ask", "Why?")
    ((path, authorization, body),) = server.requests
    assert (path, authorization, body["model"], body["stream"]) == (
        "/v1/chat/completions",
        f"Bearer {KEY}",
        "tiny",
        True,
    )
    assert body["messages"][0]["content"] == (tmp_path / "frx_llm_prompt.txt").read_text() + "\n## Question\nWhy?\n"
    assert (result.status, result.out) == (0, (tmp_path / "frx_llm_answer.txt").read_text())
    assert result.out.startswith("ANSWER OF THE MODEL tiny")
    assert "It wins 41.7x \\x1b[2Jwith [key] asks" in result.out
    assert "do not rely on them: 41.7x." in result.out
    assert_no_key(result, tmp_path)
    assert run("explain", PROFILE).status == 0
    assert (len(server.requests), (tmp_path / "frx_llm_answer.txt").exists()) == (1, False)


def test_a_server_that_does_not_stream(run, server):
    server.reply = (200, json.dumps({"choices": [{"message": {"content": "Tile it"}, "finish_reason": "length"}]}))
    assert (
        "Tile it\n\nFIGURES, AS CHECKED BY FRX\n  The answer is incomplete: it met the limit"
        in run("explain", PROFILE, "--ask").out
    )


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (
            (429, '{"error": {"message": "slow down"}}'),
            "429: slow down. That is its rate limit or quota; try again in 7 s",
        ),
        ((401, f'{{"error": "bad key {KEY}"}}'), "Check $FRX_LLM_API_KEY"),
        ((302, ""), "follows no redirect"),
        ((200, None), "timed out"),
        ((200, "<html>Welcome"), "malformed reply"),
        ((200, '{"choices": [{"message": {"content": 5}}]}'), "malformed reply"),
        ((200, events("Half", end="data: {nonsense\n\n")), "malformed reply"),
        ((200, events("Half", end="")), "broke off"),
        ((200, 'data: {"error": {"message": "context is full"}}\n\n'), "failed: context is full"),
        ((200, events()), "empty answer"),
    ],
)
def test_faults_are_named_and_the_brief_is_kept(run, server, tmp_path, reply, words):
    server.reply = reply
    result = run("--debug", "explain", PROFILE, "--ask", "--llm-timeout", 0.3 if reply[1] is None else 20)
    assert (result.status, len(server.requests)) == (1, 1)
    assert words in result.err
    assert (tmp_path / "frx_llm_prompt.txt").exists()
    assert ("Half" in result.out) == ("incomplete" in result.out) == (tmp_path / "frx_llm_answer.txt").exists()
    assert_no_key(result, tmp_path)


def test_there_is_no_default_endpoint(run, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
    monkeypatch.delenv("FRX_LLM_URL")
    run("explain", PROFILE, "--ask").refused("there is no default")
    run("explain", PROFILE, "--ask", "--llm-url", "file:///answer").refused("http or https")
    assert not server.requests


@pytest.mark.parametrize(
    ("answer", "flagged"),
    [
        ("87.5% or 88% of 1,420 us, at 1.42 ms and 0.6 TB/s", []),
        ("1. Use float4 on sm_90 with 16x16 tiles in 2 passes", []),
        ("```\nint i = 256 % n;  // 9x faster\n```", ["9x"]),
        ("It is 32x faster with 32 ways, 90% in 1.42 s", ["32x", "90%", "1.42 s"]),
        ("Use 512 threads to reach 900 GB/s.", ["512", "900 GB/s"]),
    ],
)
def test_figures(answer, flagged):
    assert unsupported_figures(answer, "Waste 87.5%; 1.42 ms; 32 ways; peak 640 GB/s; up to 1.5x") == flagged


def test_figures_of_a_very_long_answer():
    evidence = " ".join(f"{number} ms" for number in range(20_000))
    assert unsupported_figures("`256` 19999 ms " * 20_000 + "20001 ms", evidence) == ["20001 ms"]


def test_a_models_markers_are_checked_like_any_others(project, server):
    script = """
        import time, frx
        for step in range(30):
            with frx.step_context(step):
                total = step + 1
                time.sleep(0.02)
    """
    project.write("train.py", script)
    project.collect()
    project.environment |= {"FRX_LLM_URL": f"http://127.0.0.1:{server.server_port}", "FRX_LLM_MODEL": "tiny"}
    # A very long word comes first.
    server.reply = (
        200,
        events("a" * 300_000, "\n- `train.py:4-5`: both\ntrain.py:1-3 cut\ntrain.py:99\n/etc/other.py:1"),
    )
    result = project.frx("suggest", "runs/run", "--ask", "-o", "markers.yaml")
    assert "time.sleep(0.02)" in server.requests[0][2]["messages"][0]["content"]
    assert (result.status, result.err.count("is refused")) == (0, 3)
    assert "the model proposed it: both" in result.out
    ranges = project.collect("--markers", "markers.yaml", name="again").run.ranges
    assert {one.name: one.entries for one in ranges} == {"train.py:5": 30, "train.py:4-5": 30}
    server.reply = (429, "")
    result = project.frx("suggest", "runs/run", "--ask")
    assert (result.status, '"train.py:5"' in result.out) == (1, True)


def test_a_reasoning_model_gets_its_limit_under_the_newer_name(run, server):
    result = run("explain", PROFILE, "--ask", "--llm-model", "reasoning", "--llm-max-tokens", "50")
    assert (result.status, server.requests[-1][2]["max_completion_tokens"]) == (0, 50)
    server.reply = (400, json.dumps({"error": {"message": "the prompt is too long"}}))
    assert "the prompt is too long" in run("explain", PROFILE, "--ask", "--llm-max-tokens", "50").err
