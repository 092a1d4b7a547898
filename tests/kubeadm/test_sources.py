"""Release files from a folder, a mirror, and a loopback server that is laid out as upstream is."""

import functools
import hashlib
import http.server
import json
import shlex
import tarfile
import threading

import pytest
from typer.testing import CliRunner

from boatyard.errors import BoatyardError, HostFailed, Passing
from boatyard.processes import programs
from boatyard.providers.kubeadm import airgap, catalogue
from boatyard.providers.kubeadm.config import Cni
from boatyard.providers.kubeadm.recipe import cni_manifest
from boatyard.releases.delivery import deliver
from boatyard.releases.files import fetch
from boatyard.releases.settings import Source
from boatyard.starter.cli.airgap_commands import app
from tests.support.programs import fetched
from tests.support.yard import Yard

VERSION = "1.33.4"
OCI = "application/vnd.oci.image"
OWN = f"kubernetes/v{VERSION}/arm64"
SHARED = ("runc", "containerd.tar.gz", "cni-plugins.tgz", "etcd.tar.gz")
NAMES = [
    *(f"{OWN}/{name}" for name in ("kubeadm", "kubelet", "kubectl")),
    *(f"{OWN}/images/{name}.tar" for name in ("etcd", "kube-apiserver", "pause", "my net#1")),
    *(f"runtime/arm64/{name}" for name in SHARED),
]
SIGNED = "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n{other}  runc.amd64\n{sum}  {name}\n"
# Each file with its checksum file, in the form that its project gives that.
UPSTREAM = [
    *(
        (f"release/v{VERSION}/bin/linux/arm64/{name}", "{name}.sha256", "{sum}")
        for name in ("kubeadm", "kubelet", "kubectl")
    ),
    ("opencontainers/runc/@/v1.3.3/runc.arm64", "runc.sha256sum", SIGNED),
    (
        "containerd/containerd/@/v2.1.5/containerd-static-2.1.5-linux-arm64.tar.gz",
        "{name}.sha256sum",
        "{sum}  {name}\n",
    ),
    (
        "containernetworking/plugins/@/v1.8.0/cni-plugins-linux-arm64-v1.8.0.tgz",
        "{name}.sha256",
        "{sum}  {name}\n",
    ),
    (
        "etcd-io/etcd/@/v3.5.21/etcd-v3.5.21-linux-arm64.tar.gz",
        "SHA256SUMS",
        "{other}  etcd-v3.5.21-darwin-arm64.zip\n{sum}  {name}\n",
    ),
    (
        "kubernetes-sigs/cri-tools/@/v1.33.0/crictl-v1.33.0-linux-arm64.tar.gz",
        "{name}.sha256",
        "{sum}\n",
    ),
]


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return hashlib.sha256(text.encode()).hexdigest()


def fill(folder, names):
    put(folder / "SHA256SUMS", "".join(f"{put(folder / n, n)}  ./{n}\n" for n in names))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("BOATYARD_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(catalogue, "_offers", {})
    fill(tmp_path / "my releases", NAMES)
    return tmp_path / "my releases"


@pytest.fixture
def server(folder):
    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            served.asked.append(getattr(self, "path", None))

        def guess_type(self, path):
            return f"{OCI}.{'index' if path.endswith('/1') else 'manifest'}.v1+json"

    handler = functools.partial(Handler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler, False) as served:
        served.request_queue_size = 32
        served.server_bind()
        served.server_activate()
        served.asked, served.url = [], f"http://127.0.0.1:{served.server_port}"
        threading.Thread(target=served.serve_forever, args=[0.01]).start()
        yield served
        served.shutdown()


@pytest.fixture(params=["folder", "mirror"])
def source(request, folder, server):
    return Source(folder=str(folder)) if request.param == "folder" else Source(mirror=server.url)


@pytest.fixture
def upstream(folder, server, monkeypatch):
    monkeypatch.setattr(catalogue, "KUBERNETES", f"{server.url}/release")
    monkeypatch.setattr(catalogue, "GITHUB", server.url)
    for name, sums, form in UPSTREAM:
        path = folder / name.replace("@", "releases/download")
        given = {"name": path.name, "sum": put(path, path.name), "other": "0" * 64}
        put(path.with_name(sums.format(**given)), form.format(**given))
    for minor in range(29, 35):
        put(folder / f"release/stable-1.{minor}.txt", f"v1.{minor}.4")


class Host:
    name = "one"

    def __init__(self):
        self.files = {}

    async def put(self, path, content, mode):
        self.files[path] = b"".join([chunk async for chunk in content])


class Watcher:
    def note(self, waiting_for):
        pass


async def test_a_worker_is_sent_only_what_it_runs(source):
    assert list(map(str, await catalogue.offered(source))) == [VERSION]
    assert await catalogue.architectures(source, VERSION) == ["arm64"]
    release, host = await catalogue.release(source, VERSION, "arm64"), Host()
    await deliver(host, release.for_worker().files, "/inbox", Watcher())
    unused = ("kubectl", "etcd.tar", "kube-apiserver.tar", "etcd.tar.gz")
    wanted = [name.encode() for name in NAMES if not name.endswith(unused)]
    assert host.files == {f"/inbox/{hashlib.sha256(each).hexdigest()}": each for each in wanted}


async def test_a_bad_checksum_names_the_host_and_the_file_and_nothing_is_sent(source, folder):
    release, host = await catalogue.release(source, VERSION, "arm64"), Host()
    (folder / OWN / "kubelet").write_text("damaged")
    with pytest.raises(HostFailed, match=f"Host one failed to .*{OWN}/kubelet has a bad checksum"):
        await deliver(host, release.files, "/inbox", Watcher())
    assert host.files == {}


async def test_a_file_that_changes_after_it_was_checked_is_checked_again(folder):
    file = (await catalogue.release(Source(folder=str(folder)), VERSION, "arm64")).files[0]
    (await fetch(file)).write_text("damaged")
    with pytest.raises(BoatyardError, match="bad checksum"):
        await fetch(file)


async def test_a_download_is_kept_until_it_is_damaged(server):
    file = (await catalogue.release(Source(mirror=server.url), VERSION, "arm64")).files[0]
    await fetch(file)
    (await fetch(file)).write_text("damaged")
    assert server.asked.count(f"/{OWN}/kubeadm") == 1
    assert (await fetch(file)).read_text() == f"{OWN}/kubeadm"


async def test_what_a_source_lacks_is_named(source, folder):
    fill(folder, [name.replace(VERSION, "1.30.3") for name in NAMES if "runc" not in name])
    with pytest.raises(BoatyardError, match=r"lacks runc, crictl.tar.gz for Kubernetes 1.30.3"):
        await catalogue.release(source, "1.30.3", "arm64")


async def test_a_versions_own_runtime_outranks_the_shared_one(source, folder):
    fill(folder, [*NAMES, f"{OWN}/runc"])
    release = await catalogue.release(source, VERSION, "arm64")
    assert release.programs["runc"].location.endswith(f"{OWN}/runc")


async def test_a_list_cannot_lead_out_of_its_folder(source, folder):
    with (folder / "SHA256SUMS").open("a") as listing:
        listing.write(f"{'0' * 64}  {OWN}/images/../../../../../secret.tar\n")
    assert len((await catalogue.release(source, VERSION, "arm64")).images) == 4


async def test_a_mirror_that_is_down_may_come_back(server):
    server.shutdown()
    server.server_close()
    with pytest.raises(Passing, match="SHA256SUMS cannot be downloaded"):
        await catalogue.release(Source(mirror=server.url), VERSION, "arm64")


async def test_a_cni_manifest_is_checked_too(server, folder):
    url, digest = f"{server.url}/net.yaml", put(folder / "net.yaml", "kind: List")
    assert await cni_manifest(Cni(url=url, sha256=digest)) == "kind: List"
    with pytest.raises(BoatyardError, match=r"net.yaml has a bad checksum"):
        await cni_manifest(Cni(url=url, sha256="0" * 64))


@pytest.mark.usefixtures("upstream")
async def test_upstream_offers_every_patch_up_to_the_latest(server):
    offered = list(map(str, await catalogue.offered(Source())))
    assert (offered[0], offered[-1], len(offered)) == ("1.29.0", "1.34.4", 30)
    await catalogue.offered(Source())
    assert len(server.asked) == 6


@pytest.mark.usefixtures("upstream")
async def test_a_folder_filled_from_upstream_is_a_source(tmp_path):
    target = tmp_path / "air gap"
    fill(target, ["kubernetes/v1.32.3/arm64/kubeadm"])
    await airgap.fill(target, VERSION, "arm64", [], images=False)
    source = Source(folder=str(target))
    release = await catalogue.release(source, VERSION, "arm64")
    contents = [(await fetch(file)).read_text() for file in release.files]
    assert sorted(contents) == sorted(name.rpartition("/")[2] for name, *_ in UPSTREAM)
    assert list(map(str, await catalogue.offered(source))) == ["1.32.3", VERSION]


@pytest.mark.usefixtures("upstream")
def test_the_command_fills_a_folder_for_the_architecture_that_it_is_given(tmp_path):
    target = tmp_path / "air gap"
    done = CliRunner().invoke(app, [str(target), f"v{VERSION}", "--arch", "arm64", "--no-images"])
    assert (done.exit_code, f"Filled {target}" in done.stdout) == (0, True)
    assert (target / OWN / "kubeadm").read_text() == "kubeadm"


def test_filling_a_folder_needs_an_exact_version(tmp_path):
    refusal = Yard(tmp_path).run("airgap", "releases", "1.33", status=2)
    assert "not an exact version" in refusal.stderr


def publish_image(folder, name):
    """In a registry's layout, for two architectures."""

    def add(kind, content, media):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        digest = f"sha256:{hashlib.sha256(data).hexdigest()}"
        (folder / "v2" / name / kind).mkdir(parents=True, exist_ok=True)
        (folder / "v2" / name / kind / digest).write_bytes(data)
        return {"mediaType": f"{OCI}.{media}", "digest": digest, "size": len(data)}

    layer, listed = add("blobs", bytes(1024), "layer.v1.tar"), []
    for arch in ("amd64", "arm64"):
        platform = {"architecture": arch, "os": "linux"}
        root = {"rootfs": {"type": "layers", "diff_ids": [layer["digest"]]}}
        config = add("blobs", platform | root, "config.v1+json")
        manifest = {"schemaVersion": 2, "config": config, "layers": [layer]}
        listed.append(add("manifests", manifest, "manifest.v1+json") | {"platform": platform})
    put(folder / "v2" / name / "manifests/1", json.dumps({"schemaVersion": 2, "manifests": listed}))


@pytest.fixture(scope="module")
def skopeo():
    return fetched(programs.from_conda_forge("skopeo", "skopeo==1.22.0")).folder


@pytest.mark.slow
@pytest.mark.usefixtures("upstream")
async def test_skopeo_copies_an_image_of_the_right_architecture(
    skopeo, server, folder, monkeypatch
):
    registry, home = server.url.removeprefix("http://"), folder.parent
    publish_image(folder, "net/etcd")
    plain = f'[[registry]]\nlocation = "{registry}"\ninsecure = true\n'
    put(home / ".config/containers/registries.conf", plain)
    policy = {"default": [{"type": "insecureAcceptAnything"}]}
    put(home / ".config/containers/policy.json", json.dumps(policy))
    # As root it would keep its cache outside the home.
    monkeypatch.setenv("_CONTAINERS_ROOTLESS_UID", "1")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", str(skopeo), prepend=":")

    target, image = home / "air: gap", f"{registry}/net/etcd:1"
    await airgap.fill(target, VERSION, "arm64", [image], images=False)
    release = await catalogue.release(Source(folder=str(target)), VERSION, "arm64")
    (file,) = release.for_worker().images.values()
    with tarfile.open(await fetch(file)) as archive:
        (manifest,) = json.load(archive.extractfile("manifest.json"))
        assert manifest["RepoTags"] == [image]
        assert json.load(archive.extractfile(manifest["Config"]))["architecture"] == "arm64"


@pytest.mark.slow
@pytest.mark.usefixtures("upstream")
async def test_kubeadm_names_the_images_that_a_folder_needs(folder, monkeypatch):
    monkeypatch.setattr(airgap.platform, "machine", lambda: "aarch64")
    package = fetched(programs.from_conda_forge("Kubernetes", f"kubernetes-server=={VERSION}"))
    script = f'#!/bin/sh\nexec {shlex.quote(package.program("kubeadm"))} "$@"\n'
    served = folder / UPSTREAM[0][0]
    put(served.with_suffix(".sha256"), put(served, script))
    images = await airgap.images_of(VERSION)
    assert {f"registry.k8s.io/kube-proxy:v{VERSION}", "registry.k8s.io/pause:3.10"} < set(images)
