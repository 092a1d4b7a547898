"""Every command, from the tree that `--help` is made of."""

import enum
from collections import Counter

from boatyard.starter.cli.main import SECTIONS, names_in
from tests.compatibility.surface import root_command
from tests.manual.markdown import link, prose, table

HEADER = ("Option", "Default", "Meaning")
# An option that this many commands share is described once.
COMMON = 12


def blocks():
    root = root_command()
    sections = {
        title: [leaf for name in names_in(title) for leaf in leaves(root.commands[name], name)]
        for title in SECTIONS
    }
    commands = [leaf for each in sections.values() for leaf in each]
    uses = Counter(_row(option) for _, command in commands for option in _options(command))
    common = [row for row, count in uses.items() if count >= COMMON]
    yield "# Commands"
    yield "[Steering](../steering.md) has the exit statuses. Every command takes `--help`."
    yield table(
        ("Section", "Commands"),
        [
            (title, ", ".join(link(name, f"`{name}`") for name, _ in each))
            for title, each in sections.items()
        ],
    )
    yield "## Common options"
    yield table(HEADER, [*map(_row, _options(root)), *common])
    for title, each in sections.items():
        yield f"## {title}"
        for name, command in each:
            yield from _described(name, command, common)


def leaves(command, name):
    if not hasattr(command, "commands"):
        return [(name, command)]
    below = command.commands.items()
    return [leaf for word, each in below for leaf in leaves(each, f"{name} {word}".strip())]


def _described(name, command, common):
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    rows = list(map(_row, _options(command)))
    required = [_spelling(each)[-1] for each in _options(command) if each.required]
    yield f"### {name}"
    yield f"`{' '.join(['boatyard', name, *map(_placeholder, arguments), *required])}`"
    yield from map(prose, command.help.split("\n\n"))
    explained = [(f"`{_placeholder(e)}`", _default(e), prose(e.help)) for e in arguments]
    yield table(
        ("Argument or option", *HEADER[1:]), explained + [row for row in rows if row not in common]
    )
    if shared := [row[0].split(", ")[-1].split()[0].strip("`") for row in rows if row in common]:
        yield f"Also {link('Common options', ', '.join(f'`{each}`' for each in shared))}."


def _options(command):
    return [each for each in command.params if each.param_type_name == "option" and not each.hidden]


def _placeholder(argument):
    word = (argument.metavar or argument.name).upper().strip("[].")
    word += "..." if argument.nargs == -1 else ""
    return word if argument.required else f"[{word}]"


def _spelling(option):
    names = sorted(option.opts, key=len) + option.secondary_opts
    if option.is_flag:
        return names
    choices = "|".join(getattr(option.type, "choices", ()))
    return [*names[:-1], f"{names[-1]} {option.metavar or choices or _kind(option)}"]


def _kind(option):
    name = option.type.name.split()[0]
    return {"str": "TEXT", "int": "N"}.get(name, name.upper())


def _row(option):
    notes = ["Repeatable."] if option.multiple and "epeat" not in (option.help or "") else []
    notes += [f"Or set `{option.envvar}`."] if option.envvar else []
    meaning = " ".join([prose(option.help), *notes]).strip()
    return ", ".join(f"`{each}`" for each in _spelling(option)), _default(option), meaning


def _default(parameter):
    value = parameter.default
    value = value.value if isinstance(value, enum.Enum) else value
    if parameter.required:
        return "required"
    return "" if value is None or value is False or value in ("", (), []) else f"`{value}`"
