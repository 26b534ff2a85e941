"""What ncu prints to a terminal: a heading per launch, then tables between rules of dashes."""

from __future__ import annotations

import re

from frx.sources.ncu.cursor import CONSOLE_LAUNCH, METRIC_NAME, Cursor, Start
from frx.sources.ncu.sheet import Sheet

_SHAPE = r"\(\d+, ?\d+, ?\d+\)"
_AFTER_NAME = re.compile(
    rf",? (?P<grid>{_SHAPE})x(?P<block>{_SHAPE})$|, \d{{4}}-\w+-\d+ [\d:]+$"
    r"|, Block Size (?P<threads>\d+), Grid Size (?P<blocks>\d+)$"
)
_FIELDS = {"CC": re.compile(r"CC ([\d.]+)"), "Invocations": re.compile(r"Invocations (\d+)|(\d+) invocations")}
_PROCESS = re.compile(r"\[(\d+)\] \S+@\S+")
_RULE = re.compile(r" *-{3,}(?: +-+)+ *")
_ADVICE = re.compile(r" *(?:OPT|INF|WRN|ERR|-----) {1,3}(?=[^- ])")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def read_console(start: Start, cursor: Cursor, sheet: Sheet) -> None:
    reader = _Console(sheet)
    reader.take(start.line)
    for line in cursor.lines:
        if not cursor.log.take(line):
            reader.take(_COLOUR.sub("", line) if "\x1b" in line else line, cut=cursor.stream.ends_mid_line)
    reader.finish()


class _Console:
    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet
        self._row = -1
        self._process = ""
        self._section = ""
        self._spans: list[tuple[int, int]] = []  # of the open table's columns
        self._metrics_in_table = 0
        self._summary = False
        self._advice: list[str] = []
        self._tables: list[int] = []

    def take(self, line: str, cut: bool = False) -> None:
        text = line.strip()
        if _RULE.fullmatch(line):
            self._end_advice()
            closes = self._spans and self._metrics_in_table
            self._spans = [] if closes else [found.span() for found in re.finditer("-+", line)]
            self._metrics_in_table = 0
        elif heading := CONSOLE_LAUNCH.search(text, max(len(text) - 200, 0)):
            self._start_launch(text[: heading.start()], text[heading.start() :])
        elif text.startswith("Section: "):
            self._end_advice()
            self._section, self._spans = text.removeprefix("Section: "), []
            self._tables[-1] += 1
        elif process := _PROCESS.fullmatch(text):
            self._process = process[1]
        elif not text and not cut:
            self._end_advice()
            self._spans = self._spans if not self._metrics_in_table else []
        elif advice := _ADVICE.match(line):
            self._end_advice()
            self._advice, self._spans = [line[advice.end() :].strip()], []
        elif self._advice:
            self._advice.append(text)
        elif self._spans and not text.startswith("Metric Name"):
            self._metrics_in_table += 1
            if not cut or len(line) >= self._spans[-1][1]:
                self._metric(line)

    def _start_launch(self, before: str, rest: str) -> None:
        self._end_advice()
        after_name = _AFTER_NAME.search(before, max(len(before) - 120, 0))
        fields = {"Kernel Name": before[: after_name.start()] if after_name else before, "Process ID": self._process}
        if after_name:
            fields["Grid Size"] = after_name["grid"] or after_name["blocks"] or ""
            fields["Block Size"] = after_name["block"] or after_name["threads"] or ""
        fields |= {
            name: found[found.lastindex or 0] for name, pattern in _FIELDS.items() if (found := pattern.search(rest))
        }
        self._summary = "Invocations" in fields
        if self._summary:
            self._sheet.note(
                "averaged_input", "is a summary, so each kernel is judged on its averages, not launch by launch."
            )
        else:
            fields["ID"] = str(len(self._tables))
        self._row = self._sheet.add_launch(fields)
        self._section, self._spans, self._metrics_in_table = "", [], 0
        self._tables.append(0)

    def _metric(self, line: str) -> None:
        """Cut by the dashes above, since labels and numbers both may hold spaces; else by runs of spaces."""
        spans = self._spans
        aligned = len(spans) >= 3 and all(line[start - 1 : start] == " " for start, _ in spans[1:])
        if aligned and line[spans[-1][0] :].strip():
            name, unit, value = line[: spans[1][0]], line[spans[1][0] : spans[2][0]], line[spans[-1][0] :]
        else:
            parts = re.split(r"\s{2,}|\t", line.strip())
            if METRIC_NAME.fullmatch(line.split()[0]) and " " in parts[0]:
                parts = [*parts[0].split(None, 1), *parts[1:]]
            if len(parts) < 2:
                return
            name, unit, value = parts[0], parts[1] if len(parts) > (4 if self._summary else 2) else "", parts[-1]
        self._sheet.add(self._row, name.strip(), unit.strip(), value.strip(), self._section)

    def _end_advice(self) -> None:
        if self._advice:
            self._sheet.add_prose(self._row, "", " ".join(self._advice))
            self._advice = []

    def finish(self) -> None:
        self._end_advice()
        *earlier, last = self._tables
        left_open = self._spans and not self._summary  # older summaries never close their tables
        if left_open or (earlier and last < min(earlier)):
            self._sheet.note_truncated()
