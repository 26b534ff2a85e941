"""`frx explain`."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from frx.cli import analyze, ask, options
from frx.cli.terminal import say
from frx.errors import FrxError
from frx.outputs import check_output, write_together

if TYPE_CHECKING:
    from frx.report.model import Report

_FILES = {
    "frx_summary.txt": "summary.txt",
    "frx_llm_prompt.txt": "llm_prompt.txt",
    "frx_evidence.json": "evidence.json",
}
_MAX_SOURCE = 4 << 20


def register(commands: Any) -> None:
    summary = "write a summary, a prompt for a coding model, and the evidence"
    parser = options.add_command(
        commands, "explain", run, summary, "frx explain profile.csv --src kernel.cu --out brief"
    )
    options.add_inputs(parser)
    parser.add_argument("--out", default=".", metavar="DIR", help="where to write (default: here)")
    parser.add_argument("--src", action="append", default=[], metavar="FILE", help="source for the prompt; repeatable")
    parser.add_argument("--prompt-only", action="store_true", help="print the prompt, and write no file")
    ask.add_options(parser, "send the prompt to a model, and stream and save its answer")
    options.add_selection_options(parser)
    options.add_run_options(parser)
    options.add_code_options(parser)
    options.add_rulebook_options(parser)


def run(args: argparse.Namespace) -> None:
    from frx.render.templates import render

    if args.prompt_only and args.ask is not None:
        args.parser.error("--prompt-only writes and sends nothing, so it cannot go with --ask")
    endpoint, folder = ask.endpoint_of(args), Path(args.out)
    sources = [(Path(name).name, _source(Path(name))) for name in args.src]
    report = analyze.judged(options.evidence_from(args), args)
    if args.prompt_only:
        print(render("llm_prompt.txt", report=report, sources=sources), end="")
        return
    for path in write_brief(report, folder, sources, args.all):
        say(f"wrote {path}") if endpoint else print(path)
    if endpoint:
        ask.stream_answer(endpoint, render("llm_prompt.txt", report=report, sources=sources), args.ask, folder)


def write_brief(
    report: Report,
    folder: Path,
    sources: Sequence[tuple[str, str]] = (),
    everything: bool = False,
) -> list[Path]:
    from frx.render.templates import render

    if folder.exists() and not folder.is_dir():
        raise FrxError(f"{folder} is a file; give a folder for the brief")
    values: dict[str, Any] = {"report": report, "sources": sources, "everything": everything}
    texts = {folder / name: render(template, **values) for name, template in _FILES.items()}
    answer = folder / ask.ANSWER_FILE
    kept_answer = answer.with_suffix(".previous.txt")
    for path in (answer, kept_answer):
        check_output(path, [".txt"])
    write_together(texts)
    if answer.exists():  # it is about an earlier brief
        answer.replace(kept_answer)
    return list(texts)


def _source(path: Path) -> str:
    from frx.readers.stream import open_stream

    if path.is_dir():
        raise FrxError(f"{path} is a directory; --src takes a source file")
    if path.is_file() and path.stat().st_size > _MAX_SOURCE:
        raise FrxError(f"{path} holds over {_MAX_SOURCE >> 20} MiB; give --src only the kernel's file")
    with open_stream(path) as stream:
        if stream.looks_binary:
            raise FrxError(f"{path} is not text; --src takes a source file")
        return "\n".join(stream.lines())
