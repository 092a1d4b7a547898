"""How systemd starts a service, read from its unit and drop-ins."""

import contextlib
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from boatyard.providers.hosts.adoption.looking import Seen

UNITS = "/etc/systemd/system"
STARTING = ("ExecStart", "Environment", "EnvironmentFile")


@dataclass(frozen=True)
class Unit:
    seen: Seen
    name: str

    @property
    def paths(self) -> list[str]:
        return self.seen.said[f"unit/{self.name}"]

    @property
    def drop_ins(self) -> list[str]:
        """Those of others."""
        return [path for path in self.paths[1:] if "boatyard" not in path.rpartition("/")[2]]

    @property
    def environment_files(self) -> list[str]:
        named = (each.lstrip("-") for each in self._values("EnvironmentFile"))
        return [n.replace("%N", self.name).replace("%n", f"{self.name}.service") for n in named]

    @property
    def environment(self) -> dict[str, str]:
        """Files outrank `Environment=`, whatever their order."""
        words = (word for each in self._values("Environment") for word in _words(each))
        found = dict(word.replace("%%", "%").split("=", 1) for word in words if "=" in word)
        for path in self.environment_files:
            found |= variables(self.seen.files.get(path, ""))
        return found

    @property
    def command(self) -> list[str]:
        environment, found = self.environment, []
        for word in _words(["", *self._values("ExecStart")][-1]):
            if whole := re.fullmatch(r"\$(\w+)", word):
                found += _words(environment.get(whole[1], ""))
            else:
                filled = re.sub(r"(?<!\$)\$\{(\w+)}", lambda m: environment.get(m[1], ""), word)
                found.append(filled.replace("$$", "$").replace("%%", "%"))
        return found

    def silenced(self) -> Iterator[tuple[str, str]]:
        """For each drop-in that says how the service starts, one that outranks it and does not."""
        for path in self.drop_ins:
            lines = _lines(self.seen.files.get(path, ""))
            kept = [line for line in lines if line.partition("=")[0].strip() not in STARTING]
            if kept != lines:
                own = f"{UNITS}/{self.name}.service.d/{path.rpartition('/')[2]}"
                yield own, "".join(f"{line}\n" for line in kept)

    def _values(self, key: str) -> list[str]:
        found: list[str] = []
        for path in self.paths:
            for line in _lines(self.seen.files.get(path, "")):
                name, _, value = (part.strip() for part in line.partition("="))
                if name == key:
                    found = [*found, value] if value else []
        return found


def variables(text: str) -> dict[str, str]:
    found = {}
    for name, value in re.findall(r"^\s*(\w+)=(.*?)\s*$", "\n".join(_lines(text)), re.MULTILINE):
        if quoted := re.fullmatch(r"'(.*)'", value):
            found[name] = quoted[1]
        elif quoted := re.fullmatch(r'"(.*)"', value):
            found[name] = re.sub(r'\\([\\"$`])', r"\1", quoted[1])
        else:
            found[name] = value
    return found


def flags(words: Sequence[str]) -> list[tuple[str, str]]:
    """Of `--name=value`, `--name value` and `--name`."""
    found = []
    for word, following in zip(words, [*words[1:], "-"], strict=False):
        if word.startswith("-"):
            name, equals, value = word.lstrip("-").partition("=")
            found.append((name, value if equals else "true" if following[:1] == "-" else following))
    return found


def _lines(text: str) -> list[str]:
    lines = (line for line in text.splitlines() if not line.lstrip().startswith(("#", ";")))
    return [line for line in re.sub(r"\\(\n|$)", " ", "\n".join(lines)).split("\n") if line.strip()]


def _words(text: str) -> list[str]:
    with contextlib.suppress(ValueError):
        return shlex.split(text)
    return text.split()
