"""Put a question about a brief to a model, and keep its answer apart from what frx found."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from frx.ask.endpoint import Endpoint
from frx.ask.figures import unsupported_figures
from frx.errors import FrxError
from frx.outputs import output_file
from frx.render.formats import printable, wrapped


@dataclass(frozen=True)
class Answer:
    text: str  # the model's words
    unsupported_figures: tuple[str, ...]  # those in it that the evidence lacks
    cut_short_by: str | None


def ask_about(
    brief: str,
    question: str,
    endpoint: Endpoint,
    path: Path | None,
    on_text: Callable[[str], None] | None,
    say: Callable[[str], None],
) -> Answer:
    """Return the answer, and save it at `path`. What came before a failure is saved too, and marked so."""
    prompt = f"{brief}\n## Question\n{question}\n" if question else brief
    heading = _heading(endpoint, question)
    show = on_text or (lambda text: None)
    say(f"asking {endpoint.host}")
    text = ""
    cut_short_by: str | None = "an error"
    try:
        for piece in filter(None, endpoint.answer(prompt)):
            shown = printable(piece.replace("\r", ""), "\n\t")
            show(shown if text else heading + shown)
            text += shown
        cut_short_by = endpoint.cut_short_by
    except FrxError as error:
        if path is None:
            raise
        raise FrxError(f"{error}\nThe brief is kept in {path.parent.resolve()}") from None
    finally:
        answer = Answer(text, tuple(unsupported_figures(text, prompt)), cut_short_by)
        if text.strip():
            footer = _footer(answer)
            if path:
                with output_file(path, [".txt"]) as file:
                    file.write(heading + text + footer)
            show(footer)
            if path:
                say(f"wrote {path}")
    return answer


def _heading(endpoint: Endpoint, question: str) -> str:
    heading = f"ANSWER OF THE MODEL {endpoint.model}. These are its words, and not findings of frx.\n"
    if question:
        heading += f"Question: {question}\n"
    return printable(endpoint.hidden(heading), "\n") + "\n"


def _footer(answer: Answer) -> str:
    footer = "\n\nFIGURES, AS CHECKED BY FRX\n"
    if answer.cut_short_by:
        footer += f"  The answer is incomplete: it met {answer.cut_short_by}.\n"
    verdict = "It has no figure that the evidence lacks."
    if answer.unsupported_figures:
        verdict = f"Not in the evidence, so do not rely on them: {', '.join(answer.unsupported_figures)}."
    return f"{footer}  {wrapped(verdict, 2)}\n"
