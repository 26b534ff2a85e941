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
        for parser in (root, *commands.values()):
            page = Path(self._folder.name, f"{parser.prog.replace(' ', '-')}.1")
            summary = parser.description.rstrip(".")
            parser.man_short_description = summary[0].lower() + summary[1:]
            facts = {"project_name": "frx", "version": __version__, "manual_title": "frx manual"}
            page.write_text(str(Manpage(parser, format="single-commands-section", _data=facts)), "utf-8")
            build_data["shared_data"][str(page)] = f"share/man/man1/{page.name}"

    def finalize(self, version, build_data, artifact_path):
        self._folder.cleanup()
