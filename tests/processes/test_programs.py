import asyncio
import hashlib
import io
import json
import os
import platform
import subprocess
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from boatyard.errors import BoatyardError, Refused
from boatyard.processes import programs

TINY = "tiny-1.0-0.tar.bz2"


@pytest.fixture(autouse=True)
def bare_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("BOATYARD_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(tmp_path / "path"))
    monkeypatch.delenv("BOATYARD_PROGRAMS", raising=False)


@pytest.fixture
def on(monkeypatch):
    def pretend(system, machine):
        monkeypatch.setattr(platform, "system", lambda: system)
        monkeypatch.setattr(platform, "machine", lambda: machine)

    return pretend


def own(folder, name, prints=""):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\necho {prints}\n")
    (folder / name).chmod(0o755)
    return folder


@pytest.mark.parametrize(
    ("system", "machine", "etcd", "has_kubernetes"),
    [
        ("Linux", "x86_64", "etcd==3.4.16", True),
        ("Linux", "aarch64", "etcd>=3.5,<3.7", False),
        ("Darwin", "x86_64", "etcd==3.4.16", False),
        ("Darwin", "arm64", "etcd>=3.5,<3.7", True),
    ],
)
def test_each_platform_has_its_pins(on, tmp_path, system, machine, etcd, has_kubernetes):
    on(system, machine)
    own(tmp_path / "path", "etcd")
    assert programs.temporal().requirement.startswith("temporalio-cli==")
    assert (programs.etcd().requirement, programs.etcd().present) == (etcd, False)
    assert not set("<>=,") & set(programs.etcd().folder.parent.name)
    assert bool(programs.kubernetes()) is has_kubernetes


def test_the_users_own_programs_come_before_the_pins(on, tmp_path, monkeypatch):
    on("Linux", "x86_64")
    first = own(tmp_path / "a", "kube-apiserver", "Kubernetes v1.34.3")
    second = own(own(tmp_path / "b", "kube-apiserver", "Kubernetes v1.34.3"), "etcd")
    third = own(tmp_path / "c", "kube-apiserver", "Kubernetes v1.28.1")
    monkeypatch.setenv("BOATYARD_PROGRAMS", os.pathsep.join(map(str, [first, "", second, third])))
    offered = {str(version): package for version, package in programs.kubernetes().items()}
    assert list(offered) == ["1.28.1", *programs.KUBERNETES]
    assert (offered["1.34.3"].folder, offered["1.34.3"].present) == (first, True)
    assert programs.etcd().program("etcd") == str(second / "etcd")
    assert programs.temporal().requirement


def test_the_path_is_searched_where_conda_forge_has_no_build(on, tmp_path):
    on("Linux", "riscv64")
    with pytest.raises(Refused, match=r"`temporal` is missing.*Linux on riscv64.*PATH"):
        programs.temporal()
    path = own(own(tmp_path / "path", "temporal"), "kube-apiserver", "Kubernetes v1.35.0")
    assert programs.temporal().folder == path
    assert list(map(str, programs.kubernetes())) == ["1.35.0"]


def test_an_own_program_that_tells_no_version_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("BOATYARD_PROGRAMS", str(own(tmp_path / "a", "kube-apiserver", "what")))
    with pytest.raises(Refused, match="a/kube-apiserver does not tell its version"):
        programs.kubernetes()


@pytest.fixture
def channel(tmp_path, monkeypatch):
    """The folder of a conda channel on loopback, with one package."""
    folder = tmp_path / "channel/noarch"
    folder.mkdir(parents=True)
    index = {"name": "tiny", "version": "1.0", "build": "0", "build_number": 0, "subdir": "noarch"}
    files = {"bin/tiny": "#!/bin/sh\necho hi\n", "info/files": "bin/tiny\n"}
    with tarfile.open(folder / TINY, "w:bz2") as archive:
        for name, text in (files | {"info/index.json": json.dumps(index)}).items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(text), 0o755
            archive.addfile(member, io.BytesIO(text.encode()))
    data = (folder / TINY).read_bytes()
    record = index | {"size": len(data), "sha256": hashlib.sha256(data).hexdigest()}
    (folder / "repodata.json").write_text(json.dumps({"packages": {TINY: record}}))
    handler = partial(SimpleHTTPRequestHandler, directory=folder.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("BOATYARD_CHANNEL", f"http://ann:hunter2@127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield folder
        server.shutdown()


async def test_rivals_download_a_package_once_and_report_progress(channel):
    package, reports = programs.from_conda_forge("Tiny", "tiny==1.0"), ([], [])
    await asyncio.gather(*(package.fetch(lambda *r, to=to: to.append(r)) for to in reports))
    size = (channel / TINY).stat().st_size
    assert sorted(each[-1:] for each in reports) == [[], [(size, size)]]
    assert package.present
    assert await asyncio.to_thread(subprocess.check_output, package.program("tiny")) == b"hi\n"


@pytest.mark.parametrize("lost", ["repodata.json", TINY])
async def test_a_failed_download_gives_one_message_and_can_be_tried_again(channel, lost):
    package = programs.from_conda_forge("Tiny", "tiny==1.0")
    aside = (channel / lost).rename(channel / "aside")
    with pytest.raises(BoatyardError, match=r"^Could not download Tiny: \w.*CHANNEL") as caught:
        await package.fetch()
    assert not any(word in str(caught.value) for word in ("\n", "Traceback", "hunter2"))
    assert not package.present
    aside.rename(channel / lost)
    await package.fetch()
    assert package.present
