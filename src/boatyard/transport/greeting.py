"""Tells a cluster's API server by its certificate, which it shows even when it has no etcd."""

import asyncio
import ssl

from boatyard.ports import Route

ANSWER_SECONDS = 4


async def is_served_under(authority: str, host: str, port: int, route: Route | None = None) -> bool:
    """Nothing but the handshake is sent."""
    context = ssl.create_default_context(cadata=authority)
    # The authority signs for one cluster alone, so the name adds nothing.
    context.check_hostname = False
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    try:
        async with asyncio.timeout(ANSWER_SECONDS):
            if route:
                link = await route.open(host, port)
                _, writer = await asyncio.open_connection(
                    sock=link, ssl=context, server_hostname=host
                )
            else:
                _, writer = await asyncio.open_connection(host, port, ssl=context)
    except ssl.SSLCertVerificationError as error:
        return "expired" in error.verify_message
    except OSError:
        return False
    writer.transport.abort()
    return True
