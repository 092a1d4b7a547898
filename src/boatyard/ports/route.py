"""The way to the addresses of a site."""

import socket
from typing import Protocol


class RouteFailed(ConnectionError):
    """Its text is a clause: "site lab is offline"."""

    def __init__(self, cause: str, *, forbidden: bool = False) -> None:
        super().__init__(cause)
        self.forbidden = forbidden


class Route(Protocol):
    """Hashable, and equal for one site, so that connections through it can be shared."""

    @property
    def name(self) -> str: ...

    async def open(self, host: str, port: int) -> socket.socket:
        """A connection to the address as the site's agent sees it, or RouteFailed."""
