import os
import re
import shutil
from pathlib import Path

import pytest

from frx.bench.child import LocalGpu, find_device

RECORDED = (".csv", ".json", ".jsonl", ".zip", ".txt")
LARGEST_FIXTURE = 8 << 20


@pytest.fixture(scope="session")
def device():
    found = find_device()
    return found if isinstance(found, LocalGpu) else pytest.skip(str(found))


@pytest.fixture(autouse=True)
def _keep_what_was_recorded(device, project, request):
    """Copies profiles, runs and timings to $FRX_GPU_FIXTURES, also those of a test that failed."""
    yield
    if not os.environ.get("FRX_GPU_FIXTURES"):
        return
    names = (re.sub(r"\W+", "-", name).strip("-") for name in (device.identity.name, request.node.name))
    folder = Path(os.environ["FRX_GPU_FIXTURES"], *names)
    for path in project.folder.rglob("*"):
        if path.suffix in RECORDED and path.is_file() and path.stat().st_size <= LARGEST_FIXTURE:
            target = folder / path.relative_to(project.folder)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target)
