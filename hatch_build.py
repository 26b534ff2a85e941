"""Put a man page for each command into the wheel, made from the parser."""

import sys
import tempfile
from pathlib import Path

from argparse_manpage.manpage import Manpage
from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ManPages(BuildHookInterface):
    def initialize(self, version, build_data):
        sys.path.insert(0, self.root)
        from frx.cli import build_parser
        from frx.version import __version__

        root = build_parser()
        commands = next(action.choices for action in root._actions if isinstance(action.choices, dict))
        self._folder = tempfile.TemporaryDirectory()
        for parser in (*commands.values(), root):
            page = Path(self._folder.name, f"{parser.prog.replace(' ', '-')}.1")
            page.write_text(_page(parser, __version__, commands if parser is root else {}), "utf-8")
            build_data["shared_data"][str(page)] = f"share/man/man1/{page.name}"

    def finalize(self, version, build_data, artifact_path):
        self._folder.cleanup()


def _page(parser, version, commands):
    """Return a parser's man page. frx's own page only lists the commands, which have theirs."""
    summary = parser.description.rstrip(".")
    example = parser.epilog.removeprefix("Example: ")
    parser.man_short_description = summary[0].lower() + summary[1:]
    parser.epilog = None
    if commands:
        parser.usage = parser.format_usage().removeprefix("usage: ").strip()
        parser._action_groups = [group for group in parser._action_groups if group.title != "commands"]
    facts = {"project_name": "frx", "version": version, "manual_title": "frx manual"}
    manual = Manpage(parser, format="single-commands-section", _data=facts)
    head, _, body = str(manual).partition("\n")
    lines = [head.replace(parser.prog.upper(), parser.prog.upper().replace(" ", "-")), ".nh", ".ad l", body.rstrip()]
    if commands:
        lines.append(".SH COMMANDS")
    lines += [f".TP\n.BR frx-{name} (1)\n{one.description}" for name, one in commands.items()]
    return "\n".join([*lines, ".SH EXAMPLE", example.replace("-", "\\-"), ""])
