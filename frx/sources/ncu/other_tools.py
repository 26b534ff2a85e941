"""Files that people bring and frx does not read: what each is, and how to get one that it does."""

from __future__ import annotations

import re

from frx.sources.stream import Stream

_TAR_MAGIC = b"ustar"
_TAR_MAGIC_AT = 257
_TEXTS = {
    r"Total Time \(ns\)|Generating SQLite file|\*\* CUDA (API|GPU Kernel) Summary": (
        "a summary from `nsys stats`, which has no timeline; give the .nsys-rep or .sqlite file that it was made from"
    ),
    r"Self CPU %|Self CPU time total": (
        "a table from the PyTorch profiler's key_averages(), which has no timeline; "
        'give the file that export_chrome_trace("trace.json") writes'
    ),
    r"==\d{1,10}== (NVPROF is|Profiling (result|application))": (
        "nvprof's output; record with Nsight Systems for a timeline, or with `frx profile -- PROGRAM` for counters"
    ),
}


def other_tools_output(stream: Stream) -> str | None:
    if stream.head.data.startswith(_TAR_MAGIC, _TAR_MAGIC_AT):
        return "a tar archive; unpack it, and give the folder or the files in it"
    if stream.name.endswith("xplane.pb"):
        return "an XLA profile (XPlane), which frx does not read; record the job with Nsight Systems"
    text = stream.head.text
    return next((description for sign, description in _TEXTS.items() if re.search(sign, text)), None)
