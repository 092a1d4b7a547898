"""Loopback ports that can be kept across restarts."""

import random
import socket
from collections.abc import Collection

from boatyard.errors import Refused

LOOPBACK = "127.0.0.1"
# Below the range from which systems draw the ports of outgoing connections.
KEEPABLE = range(12000, 32000)


def is_free(port: int) -> bool:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError:
        return False
    return True


def free_ports(count: int, avoiding: Collection[int] = ()) -> list[int]:
    ports = []
    for port in random.sample(KEEPABLE, 1000):
        if port not in avoiding and is_free(port):
            ports.append(port)
            if len(ports) == count:
                return ports
    raise Refused(f"No loopback port is free from {KEEPABLE.start} to {KEEPABLE.stop}.")
