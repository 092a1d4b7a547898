"""How long a PostgreSQL that has vanished is waited for."""

import socket

import pytest

from boatyard.store.database import Database


@pytest.mark.skipif(not hasattr(socket, "TCP_USER_TIMEOUT"), reason="It takes Linux.")
@pytest.mark.parametrize(("given", "seconds"), [("", 30), ("tcp_user_timeout=5000", 5)])
def test_the_kernel_gives_up_on_a_silent_host_when_the_url_says_or_soon(
    store_database, given, seconds
):
    database = Database(store_database + ("&" if "?" in store_database else "?") + given)
    with database.transaction(writing=False) as db:
        number = db.connection.driver_connection.fileno()
        with socket.fromfd(number, socket.AF_INET, socket.SOCK_STREAM) as link:
            options = (socket.TCP_KEEPIDLE, socket.TCP_USER_TIMEOUT)
            found = [link.getsockopt(socket.IPPROTO_TCP, each) for each in options]
    database.engine.dispose()
    assert found == [10, seconds * 1000]
