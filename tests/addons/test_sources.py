"""Fetching and rendering, with the real git, Helm and Kustomize."""

import base64
import contextlib
import gzip
import json

import pytest

from boatyard.errors import BadInput, BoatyardError, Passing
from boatyard.runtime.addons import polling
from boatyard.runtime.addons.fitting import Fitter
from tests.addons.servers import LOGIN
from tests.addons.shelf import EVERYWHERE
from tests.ssh.sshd import Key, Sshd
from tests.support.addons import Repository, blueprint, chart, config_map, fleet, overlaid, under
from tests.support.local import deployment


def git_repo(url, **spec):
    return fleet("GitRepo", "r", repo=url, targets=EVERYWHERE, **spec)


def bundle(files, name="b", **spec):
    texts = {k: v if isinstance(v, str) else json.dumps(v) for k, v in files.items()}
    resources = [{"name": each, "content": texts[each]} for each in texts]
    return fleet("Bundle", name, resources=resources, **{"targets": EVERYWHERE} | spec)


async def test_a_branch_a_tag_and_a_commit_are_each_found(shelf, repository):
    first = repository.commit({"a.yaml": config_map("a")})
    repository.git("tag", "--annotate", "--message=One", "v1")
    second = repository.commit({"a.yaml": config_map("b")})
    wanted = {"": second, "main": second, "v1": first, first: first, first[:8]: first}
    for ref, commit in wanted.items():
        record = await shelf.keep(git_repo(repository.url, revision=ref))
        assert record.commit == commit
        assert not await polling.poll(shelf.boatyard, record)


async def test_every_folder_with_a_fleet_yaml_is_a_bundle_of_its_own(shelf, repository):
    repository.commit(
        {
            "apps/a/fleet.yaml": "helm:\n  values: {count: 3, on: '3'}\n",
            "apps/a/one.yaml": config_map("one"),
            "apps/a/.fleetignore": "draft*\n",
            "apps/a/draft.yaml": "not: a manifest",
            "apps/a/inner/fleet.yml": {"name": "named", "overrideTargets": [{"clusterName": "x"}]},
            "apps/a/inner/two.yaml": config_map("two"),
            "apps/loose.yaml": config_map("loose"),
            "plain/three.json": config_map("three"),
            "unlisted/four.yaml": config_map("four"),
        }
    )
    record = await shelf.keep(
        git_repo(repository.url, paths=["app*", "/plain/"], targetNamespace="n")
    )
    assert [each.name for each in record.parcels] == ["r-apps", "r-apps-a", "named", "r-plain"]
    assert (await shelf.objects("r-apps")).keys() == {"ConfigMap loose"}
    addons = await shelf.addons()
    assert (addons.keys(), addons["r-apps-a"].values) == (
        {"r-apps", "r-apps-a", "r-plain"},
        {"count": 3, "on": "3"},
    )
    (item,) = (await shelf.objects("r-apps-a")).values()
    assert item["metadata"] == {"name": "one", "namespace": "n"}


async def test_values_files_dependencies_and_kustomize_all_shape_a_chart(shelf, repository, server):
    server.publish(
        {
            "Chart.yaml": chart("far")["Chart.yaml"],
            "templates/a.yaml": json.dumps(config_map("far")),
        }
    )
    await shelf.credential("charts", **server.credential())
    needs = [
        {"name": "far", "version": "1.x", "repository": f"{server.url}/charts"},
        {"name": "near", "version": "1.0.0", "repository": "file://../near"},
    ]
    repository.commit(
        {
            **under("web", chart(dependencies=needs)),
            "near/Chart.yaml": chart("near")["Chart.yaml"],
            "near/templates/a.yaml": config_map("near"),
            "app/fleet.yaml": {
                "helm": {"chart": "../web", "values": {"tag": "0"}, "valuesFiles": ["v.yaml"]}
            },
            "app/v.yaml": "tag: '7'\n",
            "app/kustomization.yaml": {"commonAnnotations": {"by": "kustomize"}},
        }
    )
    source = git_repo(repository.url, paths=["app"], helmSecretName="charts")
    first = await shelf.keep(source)
    objects = await shelf.objects("r-app", systemComponentsPlacement={"nodeSelector": {"a": "b"}})
    assert objects.keys() == {"Deployment r-app", "ConfigMap far", "ConfigMap near"}
    pod = objects["Deployment r-app"]["spec"]["template"]
    assert (pod["spec"]["containers"][0]["image"], pod["spec"]["nodeSelector"]) == (
        "web:7",
        {"a": "b"},
    )
    assert pod["metadata"]["annotations"]["by"] == "kustomize"
    assert (await shelf.keep(source)).parcels == first.parcels


async def test_overlays_replace_and_patch_plain_files(shelf):
    patch = {"spec": {"template": {"spec": {"containers": [{"name": "main", "args": ["x"]}]}}}}
    files = {
        "web.yaml": deployment("web", 1),
        "map.yaml": config_map("old"),
        "overlays/big/web_patch.yaml": [{"op": "replace", "path": "/spec/replicas", "value": 5}],
        "overlays/own/web_patch.yaml": patch,
        "overlays/own/map.yaml": config_map("new"),
        "overlays/unused/more.yaml": config_map("more"),
    }
    document = bundle(files, yaml={"overlays": ["big", "own"]})
    zipped = base64.b64encode(gzip.compress(json.dumps(config_map("zipped")).encode())).decode()
    document["spec"]["resources"].append({"content": zipped, "encoding": "base64+gz"})
    await shelf.keep(document)
    objects = await shelf.objects("b")
    assert objects.keys() == {"Deployment web", "ConfigMap new", "ConfigMap zipped"}
    spec = objects["Deployment web"]["spec"]
    assert spec["replicas"] == 5
    assert spec["template"]["spec"]["containers"] == [
        {"name": "main", "image": "none", "args": ["x"]}
    ]


@pytest.mark.parametrize("scheme", ["https", "oci"])
async def test_a_private_chart_needs_its_credential_and_a_range_is_followed(shelf, server, scheme):
    server.publish(chart())
    helm = {"repo": f"{scheme}://{server.place}/charts", "chart": "web", "version": "1.x"}
    await shelf.credential("wrong", **server.credential(scheme, password="not-this-one"))
    await shelf.credential("right", **server.credential(scheme))
    with pytest.raises(
        BoatyardError, match=r"HelmOp h: The chart cannot be fetched from .*127"
    ) as refusal:
        await shelf.keep(fleet("HelmOp", "h", helm=helm, helmSecretName="wrong"))
    assert "not-this-one" not in str(refusal.value)
    await shelf.keep(fleet("HelmOp", "h", helm=helm, helmSecretName="right", targets=EVERYWHERE))
    server.publish(chart(version="1.1.0") | {"templates/new.yaml": json.dumps(config_map("new"))})
    server.publish(chart(version="2.0.0"))
    assert await polling.poll(shelf.boatyard, (await shelf.library()).named("HelmOp", "h"))
    assert "ConfigMap new" in await shelf.objects("h")


async def test_a_credential_opens_git_over_https_and_goes_nowhere_else(shelf, server, tmp_path):
    commit = Repository(tmp_path / "team").commit({"a.yaml": config_map("a")})
    url = f"{server.url}/git/team"
    await shelf.credential("other", **server.credential(url=f"{server.url}/git/tea"))
    await shelf.credential("team", **server.credential(url=f"{url}.git"))
    with pytest.raises(Passing, match="certificate"):
        await shelf.keep(git_repo(url))
    with pytest.raises(Passing, match="wants a login"):
        await shelf.keep(git_repo(url, caBundle=base64.b64encode(server.ca.encode()).decode()))
    with pytest.raises(BadInput, match="may not be sent"):
        await shelf.keep(git_repo(url, clientSecretName="other"))
    assert not any(server.asked)
    assert (await shelf.keep(git_repo(url, clientSecretName="team"))).commit == commit
    assert LOGIN["password"].encode() not in b"".join(
        p.read_bytes() for p in tmp_path.glob("home/*.db*")
    )


async def test_git_over_ssh_takes_a_key_and_verifies_the_server(shelf, tmp_path):
    key = Key.new(tmp_path / "key")
    with contextlib.closing(Sshd(tmp_path / "sshd", key)) as sshd:
        commit = Repository(sshd.var / "team").commit({"a.yaml": config_map("a")})
        url = f"ssh://{sshd.user}@{sshd.label}{'/var/lib' if sshd.confined else sshd.var}/team"
        for name, shown in (("wrong", key), ("right", sshd.host_key)):
            line = f"[{sshd.address}]:{sshd.port} {shown.public}"
            await shelf.credential(name, url=url, sshKey=key.private, knownHosts=line)
        with pytest.raises(Passing, match="Host key verification failed"):
            await shelf.keep(git_repo(url, clientSecretName="wrong"))
        assert (await shelf.keep(git_repo(url, clientSecretName="right"))).commit == commit


@pytest.mark.parametrize(
    "files",
    [
        {"app/fleet.yaml": {"helm": {"valuesFiles": ["../../outside/values.yaml"]}}},
        {"app/fleet.yaml": {"helm": {"chart": "../../outside"}}},
        {"app/fleet.yaml": {"kustomize": {"dir": "../../outside"}}},
        {"app/fleet.yaml": {"helm": {"valuesFiles": ["../.git/config"]}}},
        under("app", chart(dependencies=[{"name": "o", "repository": "file://../../outside"}])),
        {"app/link": None},
        under("app", chart(dependencies=[{"name": "o"}]))
        | {"app/link": None, "app/.fleetignore": "link*"},
        under("app", chart())
        | {"app/Chart.lock": {"dependencies": [{"repository": "file:///etc"}]}},
    ],
    ids=["values", "chart", "kustomize", "git", "dependency", "link", "ignored link", "lock"],
)
async def test_no_path_leaves_the_repository(shelf, repository, tmp_path, files):
    if "app/link" in files:
        (repository.folder / "app").mkdir()
        (repository.folder / "app/link.yaml").symlink_to(tmp_path / "home/token")
    repository.commit({name: files[name] for name in files if name != "app/link"})
    with pytest.raises(BadInput, match=r"GitRepo r.*(leads out of|leaves) its repository"):
        await shelf.keep(git_repo(repository.url, paths=["app"]))


REMOTE = "http://127.0.0.1:1/x.yaml"
FAULTY = {
    "parse error at": chart() | {"templates/web.yaml": "{{ if }}"},
    "chart.metadata.version is required": chart() | {"Chart.yaml": "{apiVersion: v2, name: x}"},
    "map.yaml:2 is not valid YAML": {"map.yaml": "a: b\n c: [d"},
    "Kustomize said": overlaid("a", 1) | {"kustomization.yaml": {"no-such-key": 1}},
    "leads out of": {"kustomization.yaml": {"resources": ["../.."]}},
    "Remote bases": {"kustomization.yaml": {"Re\u017fources": [REMOTE]}},
    "Remote files": {"kustomization.yaml": {"patches": [{"path": REMOTE}]}},
}


@pytest.mark.parametrize("said", FAULTY)
async def test_bad_content_blocks_whether_or_not_a_cluster_matches(shelf, said):
    for targets in (EVERYWHERE, []):
        found = await shelf.findings(bundle(FAULTY[said], targets=targets))
        assert found[-1].startswith("blocker: Bundle b: ")
        assert said in found[-1]


async def test_cycles_shared_names_and_missing_keys_block_and_unheeded_keys_warn(shelf, repository):
    files = {"a.yaml": config_map("a")}
    assert (
        "'b', which matches no"
        in (await shelf.findings(bundle(files, "a", dependsOn=[{"name": "b"}])))[0]
    )
    (cycle,) = await shelf.findings(bundle(files, dependsOn=[{"name": "a"}]))
    assert cycle.startswith("blocker: Bundle b: Its dependencies form a cycle")
    templated = bundle(files, helm={"force": True, "values": {"a": "${ .ClusterLabels.env }"}})
    unheeded, missing = await shelf.findings(templated)
    assert unheeded == "warning: Bundle b: `force` has no effect."
    assert missing.startswith("blocker: Bundle b: For cluster paper: In values:")
    assert await shelf.findings(templated, labels={"env": "x"}) == [unheeded]
    repository.commit(files | {"fleet.yaml": {"name": "a"}})
    assert "is shared by" in (await shelf.findings(git_repo(repository.url)))[0]
    repository.commit({"fleet.yaml": "name: a\ndefaultNamespce: x\n"})
    with pytest.raises(BadInput, match=r"fleet\.yaml:2: defaultNamespce: unknown key"):
        await shelf.keep(git_repo(repository.url))


async def test_a_blueprints_version_never_changes_and_its_base_is_pinned(shelf, repository):
    repository.commit(under("shop", overlaid("shop", 2)))
    shop = {
        "name": "shop",
        "git": {"url": repository.url},
        "path": "shop",
        "kustomize": "overlays/prod",
    }
    await shelf.keep(blueprint("base", 1, shop))
    own = blueprint("own", 1, {"name": "map", "manifests": [config_map("m")]}, extends="base")
    await shelf.keep(own)
    repository.commit(under("shop", overlaid("shop", 3)))
    await shelf.keep(blueprint("base", 2, shop))
    assert (await shelf.keep(own)).body["spec"]["extends"] == "base@1"
    assert (await shelf.objects("shop", blueprint="own@1"))["Deployment shop"]["spec"][
        "replicas"
    ] == 2
    with pytest.raises(BadInput, match="Give this one a new version"):
        await shelf.keep(blueprint("own", 1))
    with pytest.raises(BadInput, match="its base has no add-on of that name"):
        await shelf.keep(blueprint("own", 2, {"name": "shopp"}, extends="base"))
    looped = [{"name": "shop", "dependsOn": ["map"]}, {"name": "map", "dependsOn": ["shop"]}]
    with pytest.raises(BadInput, match="form a cycle"):
        await shelf.keep(blueprint("third", 1, *looped, extends="own"))


async def test_a_pause_and_a_rollout_strategy_hold_clusters_back(shelf):
    async def held():
        library = await shelf.library()
        found = [await Fitter(each, library).addons(None) for each in clusters]
        return [addon.held for (addon,) in found]

    async def stands(cluster, **how):
        await shelf.store.addons.amend(cluster.record.uid, "b", how)

    clusters = [await shelf.stored_cluster(name) for name in "xyz"]
    await shelf.keep(bundle({"a.yaml": config_map("a")}, rolloutStrategy={"maxUnavailable": 1}))
    assert await held() == [None] * 3
    for cluster in clusters:
        await stands(cluster, source="older")
    assert await held() == [None, *["By the rolloutStrategy, it waits for x."] * 2]
    await stands(clusters[0], source="older", is_out_of_reach=True)
    assert (await held())[1:] == [None, "By the rolloutStrategy, it waits for y."]
    await shelf.keep(bundle({"a.yaml": config_map("a")}, paused=True))
    assert await held() == ["It is paused."] * 3
