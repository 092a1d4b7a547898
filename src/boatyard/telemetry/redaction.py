"""Takes secrets out of text and data: by their shape, by their key, and by their value."""

import base64
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import quote, unquote

HIDDEN = "[redacted]"
# A shorter value would be found in ordinary words.
SHORTEST = 6
LONG_LINE = 20
KEY_LIKE = re.compile(r"[A-Za-z0-9+/_-]{32,}")
_NAMES = (
    r"password|passwd|passphrase|secret|token|authorization|cookie|signature|key-data"
    r"|(?:api|access|secret|private|client|master|routing|encryption|recovery)[_-]?key"
)
SECRET_NAME = re.compile(rf"(?:{_NAMES})s?$", re.IGNORECASE)
# Each keeps its first group. Repeats are bounded, since logs quote what strangers send.
SHAPES = [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        r"()-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----.*?(?:-----END [A-Z ]{0,20}KEY-----|\Z)",
        r"()LS0tLS1CRUdJT[A-Za-z0-9+/=]{20,}",  # PEM, in base64
        r"(://[^\s/:@\"]{0,200}:)[^\s/\"]{1,500}(?=@)",
        r"(\b(?:Bearer|Basic) )(?=[\w.~+/=-]{0,200}[0-9A-Z=])[\w.~+/=-]{12,}",
        r"()\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
        r"()\bK10[0-9a-f]{64}::[\w:.-]+",  # RKE2's and K3s's join token
        r"()(?<![\w.-])[a-z0-9]{6}\.(?=[a-z]{0,15}[0-9])[a-z0-9]{16}(?!\.?[\w-])",  # kubeadm's
        r"()\bby[adt]_[\w-]{20,}",
        rf"(?i)((?:{_NAMES})=)[^\s&\"'\\]+",
        rf"(?i)((?:{_NAMES})\\?[\"']: ?\\?[\"'])[^\"'\\]+",
    )
]
# A password, a token in place of a user, and a token in the path of a conda channel.
IN_A_URL = re.compile(r"://[^\s/:@]*:(\S+)@|https?://([^\s/:@]+)@|/t/([\w-]{20,})")
# Free text that may hold anything, such as a file for a node or a hook's headers.
OPAQUE = ("content", "userData", "env", "headers", "values")


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        forms = {form for secret in secrets for form in _forms(secret) if len(form) >= SHORTEST}
        # A fleet has tens of thousands, so they are looked up by how they begin.
        self._forms: dict[str, list[str]] = {}
        for form in sorted(forms, key=len, reverse=True):
            self._forms.setdefault(form[:SHORTEST], []).append(form)

    def text(self, text: str) -> str:
        if self._forms:
            text = "".join(self._without_values(text))
        for shape in SHAPES:
            text = shape.sub(rf"\1{HIDDEN}", text)
        return text

    def data(self, value: Any, *, hide: bool = False) -> Any:
        """Of JSON's types. Under a secret's name, only the keys and the flags are kept."""
        if isinstance(value, dict):
            return {
                self.text(key): self.data(inner, hide=hide or _hides(key, value))
                for key, inner in value.items()
            }
        if isinstance(value, list):
            return [self.data(inner, hide=hide) for inner in value]
        if hide and value and value is not True:
            return HIDDEN
        return self.text(value) if isinstance(value, str) else value

    def _without_values(self, text: str) -> Iterator[str]:
        done = 0
        for start in range(len(text) - SHORTEST + 1):
            for form in self._forms.get(text[start : start + SHORTEST], ()):
                if text.startswith(form, start):
                    # Two that overlap become one, so that no end of either is left.
                    if start >= done:
                        yield text[done:start] + HIDDEN
                    done = max(done, start + len(form))
                    break
        yield text[done:]


def _hides(key: str, entry: dict[str, Any]) -> bool:
    name = str(entry.get("name")) if key == "value" else key
    return key in OPAQUE or bool(SECRET_NAME.search(name))


def is_secret_setting(name: str) -> bool:
    is_header = name.startswith("TEMPORAL_GRPC_META_")
    return (
        is_header or name.endswith(("_KEY", "_KEYS", "_KEY_DATA")) or bool(SECRET_NAME.search(name))
    )


def secret_settings(environment: Mapping[str, str]) -> Iterator[str]:
    """The values of those variables that are secret, and the passwords in the others."""
    for name, value in environment.items():
        if is_secret_setting(name):
            yield from (value.strip(), *map(str.strip, value.split(",")))
        else:
            is_bare_proxy = name.upper().endswith("_PROXY") and "://" not in value
            for found in IN_A_URL.finditer(f"http://{value}" if is_bare_proxy else value):
                secret = found[found.lastindex or 0]
                yield from (secret, unquote(secret))


def _forms(secret: str) -> Iterator[str]:
    """As it might be quoted. Of one with many lines, a line or a key in it may be quoted alone."""
    secret = secret.strip().encode(errors="replace").decode()
    if len(secret) < SHORTEST:
        return
    yield base64.b64encode(secret.encode()).decode().rstrip("=")
    if "\n" in secret:
        parts = (*map(str.strip, secret.splitlines()), *KEY_LIKE.findall(secret))
        yield from (part for part in parts if len(part) >= LONG_LINE and "-----" not in part)
    else:
        yield from (secret, json.dumps(secret)[1:-1], quote(secret, safe=""))
