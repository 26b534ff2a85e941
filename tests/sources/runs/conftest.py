import pytest

from frx.sources import stream


@pytest.fixture(params=[1 << 20, 700])
def any_chunk_size(request, monkeypatch):
    """Run a test twice: as frx reads files, and with chunks so small that most events lie across two."""
    monkeypatch.setattr(stream, "_CHUNK", request.param)
