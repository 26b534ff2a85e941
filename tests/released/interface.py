"""Describe the interface of whichever frx is imported.

`interface.json` is this file's output under the release: PYTHONPATH=RELEASE python tests/released/interface.py
"""

import argparse
import inspect
import json

import frx
from frx import cli
from frx.render.messages import template_names
from frx.rulebook.setup import Options, prepare


def commands(parser):
    """Yield each command's name, and its arguments with how many values they take and which."""
    arguments = {}
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from commands(command)
            continue
        shape = {"values": "1" if action.nargs is None else str(action.nargs), "required": action.required}
        shape["choices"] = sorted(action.choices or ())
        arguments |= dict.fromkeys(action.option_strings or [action.dest], shape)
    yield parser.prog, arguments


def parameters(value):
    if not inspect.isfunction(value):
        return None
    listed = inspect.signature(value).parameters.values()
    return [[one.name, one.kind.name, None if one.default is one.empty else repr(one.default)] for one in listed]


def describe():
    book = prepare(Options(), template_names).book
    return {
        "commands": dict(commands(cli.build_parser())),
        "python": {name: parameters(getattr(frx, name)) for name in frx.__all__},
        "rules": sorted(book.rules),
        "facts": {name: fact.unit for name, fact in book.facts.items()},
        "limits": sorted(book.limits()),
        "candidates": sorted(book.candidates),
        "gpus": sorted(book.specs.products),
    }


if __name__ == "__main__":
    sections = []
    for name, section in describe().items():
        if isinstance(section, dict):
            entries = ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in section.items())
            sections.append(f'"{name}": {{\n{entries}\n}}')
        else:
            sections.append(f'"{name}": {json.dumps(section)}')
    print("{" + ",\n".join(sections) + "}")
