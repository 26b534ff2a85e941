"""A real model behind `transformers serve`, on loopback."""

import socket
import subprocess
from importlib.util import find_spec

import pytest

from tests.support.places import ROOT
from tests.support.project import eventually

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_a_real_server_answers(project, torch):
    if not (find_spec("transformers") and find_spec("uvicorn")):
        pytest.skip("transformers[serving] is not installed")
    hub = pytest.importorskip("huggingface_hub")
    try:
        folder = hub.snapshot_download(MODEL, allow_patterns=["*.json", "merges.txt", "model.safetensors"])
    except OSError as error:
        pytest.skip(f"the model cannot be downloaded: {error}")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def is_listening():
        assert server.poll() is None, (project.folder / "server.log").read_text()
        with socket.socket() as client:
            return not client.connect_ex(("127.0.0.1", port))

    project.environment |= {
        "HF_HUB_OFFLINE": "1",
        "FRX_LLM_URL": f"http://127.0.0.1:{port}/v1",
        "FRX_LLM_MODEL": folder,
    }
    serve = (
        "transformers",
        "serve",
        folder,
        "--host",
        "127.0.0.1",
        "--port",
        port,
        "--device",
        "cpu",
        "--dtype",
        "float32",
    )
    with (
        (project.folder / "server.log").open("w") as log,
        project.start(*serve, stdout=log, stderr=subprocess.STDOUT) as server,
    ):
        eventually(is_listening, 120)
        result = project.frx(
            "explain", ROOT / "examples/strided_scale/profile.csv", "--ask", "Why?", "--llm-max-tokens", 20
        )
    assert result.status == 0, result.err
    answer = result.out.partition("Why?\n\n")[2].partition("\n\nFIGURES")[0]
    assert len(answer.split()) >= 3
    assert (project.folder / "frx_llm_answer.txt").read_text() == result.out
