"""Writes the PTX beside this file. It needs the triton package, but no GPU."""

import re
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def add(x, y, out, n):
    at = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(out + at, tl.load(x + at, mask=at < n) + tl.load(y + at, mask=at < n), mask=at < n)


@triton.jit
def strided(x, y, out, n):
    at = tl.program_id(0) * 128 + tl.arange(0, 128)
    tl.store(out + at, tl.load(x + at * n) + tl.load(y + at))


@triton.jit
def softmax(x, y, out, n):
    at = tl.arange(0, 512)
    row = tl.load(x + tl.program_id(0) * n + at, mask=at < n, other=-1e30)
    powers = tl.exp(row - tl.max(row, 0))
    tl.store(out + tl.program_id(0) * n + at, powers / tl.sum(powers, 0), mask=at < n)


@triton.jit
def matmul(x, y, out, n):
    rows, columns = tl.program_id(0) * 32 + tl.arange(0, 32), tl.program_id(1) * 32 + tl.arange(0, 32)
    total = tl.zeros((32, 32), tl.float32)
    for start in range(0, n, 32):
        inner = start + tl.arange(0, 32)
        total += tl.dot(tl.load(x + rows[:, None] * n + inner), tl.load(y + inner[:, None] * n + columns))
    tl.store(out + rows[:, None] * n + columns, total)


for kernel in (add, strided, softmax, matmul):
    kind = "*fp16" if kernel is matmul else "*fp32"
    aligned = {(at,): [["tt.divisibility", 16]] for at in range(4)}
    source = triton.compiler.ASTSource(kernel, {"x": kind, "y": kind, "out": "*fp32", "n": "i32"}, attrs=aligned)
    ptx = triton.compile(source, target=GPUTarget("cuda", 80, 32)).asm["ptx"].partition("\t.section")[0]
    ptx = re.sub(r'"[^"\n]*/(triton/language/[^"]*)"', r'"site-packages/\1"', ptx).replace(
        f"{Path(__file__).resolve().parent}/", ""
    )
    Path(__file__).with_name(f"{kernel.__name__}.ptx").write_text(re.sub(r"[ \t]*//.*", "", ptx).replace("\n\n", "\n"))
