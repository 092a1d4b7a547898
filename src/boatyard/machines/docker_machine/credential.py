"""A docker-machine driver, with the account that it opens.

The program runs on the worker, and its flags can name files there and endpoints that receive its
secrets. So all of that is an administrator's to say, and a spec sets only what this allows.
"""

import asyncio
import contextlib
import json
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, TypeAdapter, field_validator

from boatyard.hosted.credential import Credential, Identity
from boatyard.machines.docker_machine import rpc
from boatyard.machines.docker_machine.flags import Flags
from boatyard.machines.docker_machine.program import program
from boatyard.machines.docker_machine.settings import FlagName, Value
from boatyard.releases.files import File
from boatyard.releases.settings import Url
from boatyard.spec.privileges import Privileged
from boatyard.spec.problems import Invalid
from boatyard.spec.values import Name

Setting = Literal[
    "cpus",
    "memoryGb",
    "memoryMb",
    "diskSizeGb",
    "diskSizeMb",
    "size",
    "image",
    "networks",
    "zone",
    "tags",
    "labels",
    "tagPairs",
]


def _pairs(text: str, separator: str) -> dict[str, Any]:
    if text.lstrip().startswith("{"):
        with contextlib.suppress(ValueError):
            return dict(json.loads(text))
    else:
        parts = [each.partition("=") for each in re.split(separator, text) if each.strip()]
        if all(equals for _, equals, _ in parts):
            return {name.strip(): value.strip() for name, _, value in parts}
    raise Invalid("it is not a list of names with values", "write name=value, or a JSON object")


def _location(text: str) -> str:
    return text if text.startswith("/") else TypeAdapter(Url).validate_python(text)


def _sha256(text: str) -> str:
    if not re.fullmatch(r"[0-9a-fA-F]{64}", text.strip()):
        raise Invalid("it is not a SHA-256 checksum", "give the 64 digits that sha256sum prints")
    return text.strip().lower()


_FromPairs = BeforeValidator(lambda value: _pairs(value, "[,\n]") if type(value) is str else value)
_FromWords = BeforeValidator(lambda v: v.replace(",", " ").split() if type(v) is str else v)


class DockerMachineCredential(Credential):
    """A docker-machine driver, and the account that it opens."""

    type_name: ClassVar[str] = "docker-machine"
    endpoint_fields: ClassVar[tuple[str, ...]] = (
        "driver",
        "url",
        "sha256",
        "options",
        "flags",
        "allowed_options",
    )
    offline: ClassVar[bool] = True

    driver: Annotated[Name, Privileged("runs a program on the worker", binds=True)]
    """The NAME of docker-machine-driver-NAME."""
    url: Annotated[str, AfterValidator(_location)]
    """Of the program, or of a .tar.gz or .zip with it; or its path on the API and the workers."""
    sha256: Annotated[str, AfterValidator(_sha256)]
    """The checksum of that file, which is verified before it is unpacked or run."""
    secret_options: SecretStr | None = None
    """The flags that are secret, as name=value on a line each, or a JSON object."""
    options: Annotated[dict[FlagName, Value], _FromPairs] = Field(default_factory=dict)
    """Other flags for every machine, as name=value with commas between, or a JSON object."""
    flags: Annotated[dict[Setting, FlagName], _FromPairs] = Field(default_factory=dict)
    """The flag that takes each of a pool's settings, as in cpus=cpu-count,zone=region."""
    allowed_options: Annotated[list[FlagName], _FromWords] = Field(default_factory=list)
    """The flags that a pool's `options` may set. Allow none that names a file or an endpoint."""

    @field_validator("secret_options")
    @classmethod
    def _has_pairs(cls, value: SecretStr | None) -> SecretStr | None:
        pairs = _pairs(value.get_secret_value(), "\n") if value else {}
        if not all(isinstance(each, str) for each in pairs.values()):
            raise Invalid("a value is not text", "put it in quotes")
        return value

    @property
    def secret_values(self) -> dict[str, str]:
        return _pairs(self.secret_options.get_secret_value(), "\n") if self.secret_options else {}

    def secrets(self) -> Iterator[str]:
        yield from super().secrets()
        yield from self.secret_values.values()

    async def program(self) -> Path:
        return await program(self.driver, File(self.url, self.sha256))

    def identify(self) -> Identity:
        """A driver asks its provider only about a machine, so only a plan tries the secrets."""
        asyncio.run(self._try_out())
        return Identity(account="", principal=f"docker-machine-driver-{self.driver}")

    async def _try_out(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            async with rpc.running(await self.program(), self.driver, Path(folder)) as plugin:
                flags = await Flags.of(plugin)
        flags.values(self.options)
        flags.values(self.secret_values, secret=True)
        for name in (*self.flags.values(), *self.allowed_options):
            flags.full_name(name)
