"""Bootstrap data: one model, rendered as a script, for cloud-init, or for Ignition."""

import asyncio
import gzip
from dataclasses import replace

from boatyard.bootstrap import butane, cloud_init, ignition, script
from boatyard.bootstrap.extra import Extra, Kind
from boatyard.errors import BadInput
from boatyard.model.bootstrap import Bootstrap, File
from boatyard.spec.bootstrap import Format, Rendering

__all__ = ["Extra", "fitted", "render"]


async def render(data: Bootstrap, settings: Rendering) -> str:
    """The same text for the same input. BadInput if the extra data cannot be merged whole."""
    extra = await asyncio.to_thread(Extra.of, settings)
    tree = extra.tree if extra else {}
    if extra and extra.kind is Kind.BUTANE:
        tree = await butane.translate(extra.text)
    if extra and extra.kind is Kind.SCRIPT:
        # A file of its own, since its first line may name any interpreter.
        own = File(script.EXTRA, extra.text, 0o700)
        data = replace(data, files=[*data.files, own], scripts=[script.EXTRA, *data.scripts])
    if settings.format is Format.SCRIPT:
        return script.render(data)
    if settings.format is Format.IGNITION:
        return ignition.render(data, tree)
    return cloud_init.render(data, tree)


def fitted(text: str, form: Format, limit: int | None, *, may_compress: bool) -> bytes:
    """Compressed only if it must be, so that it stays readable wherever it fits."""
    content, how = text.encode(), ""
    if limit and len(content) > limit and may_compress and form is Format.CLOUD_INIT:
        content, how = gzip.compress(content, mtime=0), " when compressed"
    if limit and len(content) > limit:
        raise BadInput(
            f"The bootstrap data takes {len(content)} bytes{how}, and the limit is {limit}. "
            "Shorten the extra data, or put its larger files in the image."
        )
    return content
