"""`--ask`, for the commands that have it. Only here does anything leave the machine."""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from frx.cli import options
from frx.cli.terminal import say
from frx.errors import FrxError
from frx.outputs import output_file

if TYPE_CHECKING:
    from frx.ask.endpoint import Endpoint

ANSWER_FILE = "frx_llm_answer.txt"


def add_options(parser: argparse.ArgumentParser, purpose: str) -> None:
    group = parser.add_argument_group("a language model (its key comes from $FRX_LLM_API_KEY)")
    group.add_argument("--ask", nargs="?", const="", metavar="QUESTION", help=purpose)
    group.add_argument("--llm-url", metavar="URL", help="an OpenAI-compatible endpoint (default: $FRX_LLM_URL)")
    group.add_argument("--llm-model", metavar="NAME", help="default: $FRX_LLM_MODEL")
    group.add_argument(
        "--llm-timeout", type=options.positive, default=120, metavar="S", help="of silence (default: 120)"
    )
    group.add_argument("--llm-max-tokens", type=options.whole_number(1), metavar="N", help="default: the server's")


def endpoint_of(args: argparse.Namespace) -> Endpoint | None:
    if args.ask is None:
        return None
    from frx.ask.endpoint import Endpoint

    limits = {"timeout_s": args.llm_timeout, "max_tokens": args.llm_max_tokens}
    endpoint = Endpoint.configured(os.environ, args.llm_url, args.llm_model, **limits)
    if endpoint.url.startswith("http:") and not endpoint.is_local:
        say(f"warning: {endpoint.host} is reached without TLS")
    return endpoint


def stream_answer(endpoint: Endpoint, brief: str, question: str, folder: Path) -> None:
    """What came before a failure is saved too, and marked so."""
    from frx.ask.figures import unsupported_figures
    from frx.render.formats import printable, wrapped

    prompt = f"{brief}\n## Question\n{question}\n" if question else brief
    head = f"ANSWER OF THE MODEL {endpoint.model}. These are its words, and not findings of frx.\n"
    head = printable(endpoint.hidden(head + f"Question: {question}\n" * bool(question)), "\n") + "\n"
    say(f"asking {endpoint.host}")
    answer, cut = "", "an error"
    try:
        for piece in filter(None, endpoint.answer(prompt)):
            shown = printable(piece.replace("\r", ""), "\n\t")
            answer, shown = answer + shown, shown if answer else head + shown
            sys.stdout.write(shown)
            sys.stdout.flush()
        cut = endpoint.cut_short_by or ""
    except FrxError as error:
        raise FrxError(f"{error}\nThe brief is kept in {folder.resolve()}") from None
    finally:
        if answer.strip():
            figures = unsupported_figures(answer, prompt)
            check = f"Not in the evidence, so do not rely on them: {', '.join(figures)}."
            check = wrapped(check if figures else "It has no figure that the evidence lacks.", 2)
            tail = (
                "\n\nFIGURES, AS CHECKED BY FRX\n"
                + f"  The answer is incomplete: it met {cut}.\n" * bool(cut)
                + f"  {check}\n"
            )
            with output_file(folder / ANSWER_FILE, [".txt"]) as file:
                file.write(head + answer + tail)
            print(tail, end="", flush=True)
            say(f"wrote {folder / ANSWER_FILE}")
