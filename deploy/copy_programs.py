"""Puts the programs that Boatyard would download on first use into a folder, for the image."""

import asyncio
import shutil
import sys
from pathlib import Path

from boatyard.processes import programs

folder = Path(sys.argv[1])
folder.mkdir(parents=True)
for package, names in (
    (programs.helm(), "helm"),
    (programs.kustomize(), "kustomize"),
    (programs.etcd(), "etcd*"),
):
    asyncio.run(package.fetch())
    for program in package.folder.glob(names):
        shutil.copy(program, folder)
        (folder / program.name).chmod(0o755)
