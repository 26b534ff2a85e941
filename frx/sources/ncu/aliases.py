"""Look up which facts a name in an ncu file feeds."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from frx.rulebook.model import Fact, Prose

_LABEL_AND_NAME = re.compile(r".* \(((?=\w+?__)[\w.]++)\)")


class Feed(Struct, frozen=True):
    """A fact that a column feeds. Where several columns feed one, the lowest rank wins."""

    fact: Fact
    rank: int


Feeds = tuple[Feed, ...]


def _squeezed(section: str) -> str:
    return "".join(section.split()).lower()


class Aliases:
    def __init__(self, facts: Iterable[Fact]) -> None:
        self.metrics: dict[str, Feeds] = defaultdict(tuple)
        self.fields: dict[str, Feeds] = defaultdict(tuple)
        self.line_columns: dict[str, Feeds] = defaultdict(tuple)
        self.line_metrics: dict[str, str] = {}  # per-instruction metric -> its column on the source page
        self._labels: dict[str, list[tuple[str, Feed]]] = defaultdict(list)
        self._prose: list[tuple[Prose, Feed]] = []
        self._prose_by_rule: dict[str, list[tuple[Prose, re.Pattern[str], Feed]]] = {}
        for fact in facts:
            self._add(fact)

    def _add(self, fact: Fact) -> None:
        ncu = fact.ncu
        names = (*ncu.metrics, *ncu.older)
        if fact.scope == "line":
            for rank, column in enumerate(ncu.columns or names):
                self.line_columns[column] += (Feed(fact, rank),)
            self.line_metrics |= {name: ncu.columns[0] if ncu.columns else name for name in names}
            return
        for rank, name in enumerate(names):
            self.metrics[name] += (Feed(fact, rank),)
        for section, label in ncu.labels:
            self._labels[label].append((_squeezed(section), Feed(fact, len(names))))
        for name in ncu.fields:
            self.fields[name] += (Feed(fact, len(names) + 1),)
        self._prose += [(prose, Feed(fact, len(names) + 2)) for prose in ncu.prose]

    def of_metric(self, name: str, section: str = "") -> Feeds:
        """Return what a metric's name feeds, or a label within a section. Units are matched later."""
        name = " ".join(name.split())  # text pasted from a web page has no-break spaces
        if name.endswith(")") and (both := _LABEL_AND_NAME.fullmatch(name)):
            name = both[1]
        within = _squeezed(section)
        labelled = (feed for start, feed in self._labels.get(name, ()) if not within or within.startswith(start))
        return self.metrics.get(name) or tuple(labelled)

    def prose(self, rule: str) -> list[tuple[Prose, re.Pattern[str], Feed]]:
        """Return the patterns for one of ncu's rules. Console text omits the rule's id, and gets them all."""
        if rule not in self._prose_by_rule:
            self._prose_by_rule[rule] = [
                (prose, re.compile(prose.pattern), feed)
                for prose, feed in self._prose
                if not rule or rule.startswith(prose.rule)
            ]
        return self._prose_by_rule[rule]
