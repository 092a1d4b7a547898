"""Who owns a cluster, as its hosts tell it.

Each adoption gives a cluster a new UID. The deed, on every host and in a ConfigMap, lists the UIDs
that it had before, and an installation that finds its own there changes nothing more.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from typing import Self

from pydantic import Field, ValidationError

from boatyard.errors import listing
from boatyard.model.backups import Uid
from boatyard.model.base import Model
from boatyard.model.plan import Finding, Severity
from boatyard.model.records import Life
from boatyard.ports import Host
from boatyard.providers.hosts.adoption.looking import Script, Seen
from boatyard.transport.kube.client import Kube

MAPS, NAME = "/api/v1/namespaces/kube-system/configmaps", "boatyard-deed"


class Deed(Model):
    owner: Uid | None = None
    """None once it is released."""
    installation: str = ""
    former: list[str] = Field(default_factory=list)

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            return cls.model_validate_json(text)
        except ValidationError:
            return cls()

    @property
    def text(self) -> str:
        return self.model_dump_json()

    async def sign(self, host: Host, seen: str) -> bool:
        """False if another deed has come since `seen`."""
        there = await Script().call("sign", seen, self.text).run(host, "note who owns it")
        return there.strip() == self.text

    async def publish(self, kube: Kube) -> None:
        body = {"metadata": {"name": NAME}, "data": {"deed": self.text}}
        reply = await kube.send("POST", MAPS, body)
        if reply.status == HTTPStatus.CONFLICT:
            reply = await kube.send("PUT", f"{MAPS}/{NAME}", body)
        reply.checked()


async def published(kube: Kube) -> Deed:
    found = await kube.find(f"{MAPS}/{NAME}") or {}
    return Deed.parse(found.get("data", {}).get("deed", ""))


@dataclass(frozen=True)
class Title:
    """What all the hosts of a cluster say together."""

    deeds: Sequence[Deed]
    marked: frozenset[str]
    """The UIDs under which Boatyard last worked on them."""

    @classmethod
    def of(cls, hosts: Sequence[Seen], in_cluster: Deed) -> Self:
        marks = {each["mark"].partition(" ")[0] for each in hosts}
        marks |= {owner.partition("/")[0] for each in hosts for owner in each.said["owner"]}
        deeds = [in_cluster, *(Deed.parse(each["deed"]) for each in hosts)]
        return cls(deeds, frozenset(marks - {""}))

    @property
    def owners(self) -> set[str]:
        return self._named - formers(self.deeds)

    @property
    def all(self) -> set[str]:
        return self._named | formers(self.deeds)

    def unfinished(self, installation: str, lives: Mapping[str, Life | None]) -> str | None:
        """The UID of an adoption of ours that broke off, with which the next try goes on."""
        ours = {deed.owner for deed in self.deeds if deed.installation == installation}
        return min((uid for uid in self.owners if uid in ours and not lives[uid]), default=None)

    def findings(
        self, installation: str, lives: Mapping[str, Life | None], *, take_over: bool
    ) -> list[Finding]:
        """`lives` has, for each UID, what this installation knows of it."""
        if any(lives[uid] not in (None, Life.DELETED) for uid in self.owners):
            evidence = "This installation manages the cluster already, under another name."
            return [Finding(id="owned-here", evidence=evidence, remedy="Release it there first.")]
        going_on = self.unfinished(installation, lives)
        if not (others := sorted(u for u in self.owners if not lives[u] and u != going_on)):
            return []
        evidence = f"Another installation of Boatyard owns the cluster, as {listing(others)}."
        if take_over:
            remedy = "It is fenced, and changes nothing once it sees a server or the API again."
            return [
                Finding(id="owned", severity=Severity.WARNING, evidence=evidence, remedy=remedy)
            ]
        remedy = "Run `boatyard release` there. If that cannot be done, add --take-over."
        return [Finding(id="owned", evidence=evidence, remedy=remedy)]

    @property
    def _named(self) -> set[str]:
        return {*self.marked, *(deed.owner for deed in self.deeds if deed.owner)}


def formers(deeds: Iterable[Deed]) -> set[str]:
    return {uid for deed in deeds for uid in deed.former}
