"""The process that stands for a local cluster's kubelets and its load balancer."""

import asyncio
import json
import logging
import sys
from pathlib import Path

from boatyard.providers.local.balancer import Balancer
from boatyard.providers.local.kubelets import Kubelets
from boatyard.providers.local.layout import LAYOUT_FILE, Layout
from boatyard.transport.kube.client import open_kube


class CurrentLayout:
    """Looks at the file on every call, so that a stopped machine says nothing more."""

    def __init__(self, folder: Path) -> None:
        self._file = folder / LAYOUT_FILE
        self._seen: tuple[int, int, int] | None = None

    def __call__(self) -> Layout:
        stat = self._file.stat()
        if (seen := (stat.st_ino, stat.st_mtime_ns, stat.st_size)) != self._seen:
            self._layout, self._seen = Layout.model_validate_json(self._file.read_bytes()), seen
        return self._layout


async def simulate(folder: Path) -> None:
    layout = CurrentLayout(folder)
    async with open_kube(json.loads((folder / "kubeconfig").read_bytes())) as kube:
        balancer = Balancer(layout, folder / "pki")
        await asyncio.gather(balancer.run(), Kubelets(kube, layout).run())


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    try:
        asyncio.run(simulate(Path(sys.argv[1])))
    except OSError as error:
        sys.exit(str(error))
