import pytest

from frx.device.nvrtc import load_nvrtc


@pytest.fixture(autouse=True)
def _nvrtc_alone(monkeypatch):
    """These tests compile with NVRTC, and nvcc cannot step in unless a test lets it."""
    if not load_nvrtc():
        pytest.skip("NVRTC is not installed (the cuda extra)")
    monkeypatch.setenv("FRX_NVCC", "")
