"""Which addresses a site's agents relay to."""

import ipaddress
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from boatyard.errors import BadInput

Address = ipaddress.IPv4Address | ipaddress.IPv6Address
Network = ipaddress.IPv4Network | ipaddress.IPv6Network
RULE = re.compile(r"(?:\[(?P<inner>[^]]+)\]|(?P<plain>[^:]+))(?::(?P<port>[0-9]{1,5}))?")
NAME = re.compile(r"(\*\.)?([a-z0-9_]([a-z0-9_-]{0,62})\.)*[a-z]([a-z0-9_-]{0,62})")
# Over IPv6, two clouds serve a machine's identity from outside the link-local range.
METADATA = tuple(map(ipaddress.ip_network, ("fd00:ec2::/32", "fd20:ce::/32")))


@dataclass(frozen=True)
class Rule:
    where: Network | str
    port: int | None

    @classmethod
    def parse(cls, text: str) -> Self:
        found = RULE.fullmatch(text := text.strip().lower())
        where = (found["inner"] or found["plain"]) if found else text
        port = int(found["port"]) if found and found["port"] else None
        if port is None or 0 < port < 1 << 16:
            if NAME.fullmatch(name := where.removesuffix(".")):
                return cls(name, port)
            try:
                return cls(ipaddress.ip_network(where, strict=False), port)
            except ValueError:
                pass
        raise BadInput(
            f"{text[:300]!r} is not an address to allow. Write a range, an address or a name, with "
            "a port if you like: 10.0.0.0/24, 10.0.0.5:22, [fd00::/64]:443 or *.example.com:443."
        )

    def names(self, host: str) -> bool:
        if not isinstance(self.where, str):
            return False
        host = host.lower().removesuffix(".")
        return host.endswith(self.where[1:]) if self.where[0] == "*" else host == self.where

    def holds(self, address: Address) -> bool:
        if isinstance(self.where, str) or address not in self.where:
            return False
        return self.where.is_loopback or not address.is_loopback


class Allowance:
    def __init__(self, rules: Iterable[str]) -> None:
        self._rules = [Rule.parse(each) for each in rules]

    def permits(self, host: str, resolved: str, port: int) -> bool:
        """`resolved` is the very address that would be connected to.

        No name leads to the agent's own loopback, and nothing to its machine's cloud identity.
        """
        address = _address(resolved)
        if address is None or _is_private_to_machine(address):
            return False
        by_name = _address(host) is None and not address.is_loopback
        return any(r.holds(address) or (by_name and r.names(host)) for r in self._for(port))

    def may_permit(self, host: str, port: int) -> bool:
        """For the API, which cannot resolve the site's names."""
        if _address(host):
            return self.permits(host, host, port)
        return any(rule.names(host) or not isinstance(rule.where, str) for rule in self._for(port))

    def _for(self, port: int) -> list[Rule]:
        return [rule for rule in self._rules if rule.port in (None, port)]


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host.lower() == "localhost"


def place_of(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _address(text: str) -> Address | None:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def _is_private_to_machine(address: Address) -> bool:
    is_special = address.is_link_local or address.is_unspecified or address.is_multicast
    return is_special or any(address in network for network in METADATA)
