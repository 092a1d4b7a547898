import json
import subprocess

import pytest
import yaml
from temporalio.envconfig import ClientConfig

from boatyard import __version__
from boatyard.starter.service.sign_in_settings import SignInSettings
from tests.deploy.chart import CHART, EVERYTHING, container, environment, helm, render, templates
from tests.deploy.stage import moved
from tests.support import programs

SECRETS = {
    "boatyard": dict.fromkeys(("database-url", "master-key", "previous-master-key", "token"), "x"),
    "temporal": {"api-key": "key", "root": "authority", "tls.crt": "public", "tls.key": "private"},
    "oidc": {"client-secret": "hush"},
}


@pytest.fixture(scope="module")
def least():
    return render()


@pytest.fixture(scope="module")
def everything():
    return render(EVERYTHING)


@pytest.mark.parametrize("values", [{}, EVERYTHING], ids=["least", "everything"])
def test_helm_finds_no_fault(values):
    done = helm("lint", "--strict", "--kube-version=1.34.0", CHART, values=values)
    assert done.returncode == 0, done.stdout


def test_the_image_is_of_this_version_unless_a_digest_is_given(least, everything):
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["version"] == __version__
    for objects, ending in ((least, f":{__version__}"), (everything, "@sha256:" + "0" * 64)):
        images = {container(each)["image"] for each in templates(objects).values()}
        assert images == {f"registry.example.com/boatyard{ending}"}


@pytest.mark.parametrize(
    ("values", "name"),
    [
        ({"image": {"repository": ""}}, "/image/repository"),
        ({"image": {"repository": "example.com/boatyard:1"}}, "/image/repository"),
        ({"temporal": {"address": "https://temporal"}}, "/temporal/address"),
        ({"worker": {"replica": 3}}, "'replica'"),
        (
            {"worker": {"resources": {"limits": {"memory": "2GB"}}}},
            "/worker/resources/limits/memory",
        ),
        ({"server": {"maxUnavailable": 0}}, "/server/maxUnavailable"),
        ({"stopGraceSeconds": "30s"}, "/stopGraceSeconds"),
        ({"masterKey": "written-in-the-open"}, "/masterKey"),
        ({"masterKey": {"secret": ""}}, "/masterKey/secret"),
        ({"networkPolicy": {"apiFrom": [{"namespace": "web"}]}}, "/networkPolicy/apiFrom/0"),
        ({"publicUrl": "https://example.com/boatyard"}, "/publicUrl"),
        ({"ingress": {"enabled": True}}, "needs publicUrl"),
        ({"ingress": {"enabled": True}, "publicUrl": "https://10.0.0.1"}, "needs publicUrl"),
        ({"oidc": {"issuer": "https://id.example.com"}}, "needs oidc.clientId"),
        ({"env": {"TEMPORAL_ADDRESS": "other:7233"}}, "env.TEMPORAL_ADDRESS is set by the chart"),
        (
            {"env": {"TEMPORAL_API_KEY": "written-in-the-open"}},
            "env.TEMPORAL_API_KEY would put a secret",
        ),
    ],
)
def test_a_wrong_value_is_refused_by_name(values, name):
    done = helm("template", CHART, values=values)
    assert done.returncode != 0
    assert name in done.stderr
    assert "written-in-the-open" not in done.stderr


def test_each_pod_gets_only_the_secrets_that_it_needs(everything):
    def secrets(template):
        found = container(template)["env"]
        variables = {each["name"] for each in found if "secretKeyRef" in each.get("valueFrom", ())}
        return variables | {
            each["name"] for each in template["spec"]["volumes"] if "secret" in each
        }

    migration = {"BOATYARD_DATABASE_URL"}
    worker = migration | {"BOATYARD_MASTER_KEY", "BOATYARD_PREVIOUS_MASTER_KEY"}
    worker |= {"TEMPORAL_API_KEY", "temporal-ca", "temporal-client"}
    server = worker | {"BOATYARD_TOKEN", "BOATYARD_OIDC_CLIENT_SECRET"}
    given = {name: secrets(each) for name, each in templates(everything).items()}
    assert given == {"migration": migration, "worker": worker, "server": server}
    assert "Secret" not in {kind for kind, _ in everything}


def test_every_pod_has_a_read_only_root_limits_and_no_token(least):
    for template in templates(least).values():
        assert container(template)["securityContext"]["readOnlyRootFilesystem"]
        assert container(template)["resources"].keys() == {"requests", "limits"}
        assert template["spec"]["automountServiceAccountToken"] is False
        assert template["spec"]["enableServiceLinks"] is False


def test_the_server_reads_its_sign_in_settings(everything):
    given = environment(templates(everything)["server"], SECRETS, "10.0.0.1")
    openid = SignInSettings.read(given, "0.0.0.0", 8440).openid
    assert (openid.client_id, openid.client_secret, openid.scopes) == (
        "0123",
        "hush",
        "openid groups",
    )
    (rule,) = everything["Ingress", "boatyard"]["spec"]["rules"]
    assert openid.redirect_uri == f"https://{rule['host']}/auth/callback"


def test_temporals_sdk_finds_the_mounted_certificates(everything, tmp_path):
    template = moved(templates(everything)["worker"], {"/etc/boatyard": tmp_path})
    mounts = {each["name"]: each["mountPath"] for each in container(template)["volumeMounts"]}
    for volume in template["spec"]["volumes"]:
        if secret := volume.get("secret"):
            data, folder = SECRETS[secret["secretName"]], tmp_path / mounts[volume["name"]]
            folder.mkdir()
            for item in secret.get("items") or [{"key": key, "path": key} for key in data]:
                (folder / item["path"]).write_text(data[item["key"]])
    given = environment(template, SECRETS, "10.0.0.1")
    settings = ClientConfig.load_client_connect_config(disable_file=True, override_env_vars=given)
    tls = settings["tls"]
    assert (tls.server_root_ca_cert, tls.client_cert, tls.client_private_key) == (
        b"authority",
        b"public",
        b"private",
    )
    assert (tls.domain, settings["api_key"]) == ("temporal.example.com", "key")


def test_a_pod_gets_longer_to_stop_than_its_worker_takes():
    worker = templates(render({"stopGraceSeconds": 600}))["worker"]
    assert environment(worker, SECRETS, "")["BOATYARD_STOP_GRACE"] == "600s"
    assert worker["spec"]["terminationGracePeriodSeconds"] == 630


def test_a_value_is_not_expanded_by_kubernetes():
    worker = templates(render({"env": {"NOTE": "$(BOATYARD_MASTER_KEY)"}}))["worker"]
    assert {"name": "NOTE", "value": "$$(BOATYARD_MASTER_KEY)"} in container(worker)["env"]


def test_the_longest_release_name_gives_names_that_fit():
    assert max(len(name) for _, name in render(EVERYTHING, release="r" * 53)) == 63


def may_connect(objects, source, target, port):
    """By the rules of NetworkPolicy. An end is a component, or else a pod of that namespace."""
    pods = {name: each["metadata"]["labels"] for name, each in templates(objects).items()}

    def selects(peer, end):
        if "namespaceSelector" in peer:
            return peer["namespaceSelector"]["matchLabels"] == {"kubernetes.io/metadata.name": end}
        return (
            "podSelector" in peer
            and peer["podSelector"]["matchLabels"].items() <= pods.get(end, {}).items()
        )

    def lets(end, way, side, other):
        specs = [each["spec"] for (kind, _), each in objects.items() if kind == "NetworkPolicy"]
        own = [spec for spec in specs if selects(spec, end) and way.title() in spec["policyTypes"]]
        return not own or any(
            (not rule.get("ports") or port in [each["port"] for each in rule["ports"]])
            and (not rule.get(side) or any(selects(peer, other) for peer in rule[side]))
            for spec in own
            for rule in spec.get(way, ())
        )

    return lets(source, "egress", "to", target) and lets(target, "ingress", "from", source)


@pytest.mark.parametrize(
    ("source", "target", "port", "by_default", "when_narrowed"),
    [
        ("worker", "server", "relay", True, True),
        ("server", "server", "relay", True, True),
        ("migration", "server", "relay", False, False),
        ("ingress", "server", "relay", False, False),
        ("ingress", "server", "http", True, True),
        ("other", "server", "http", True, False),
        ("monitoring", "server", "metrics", True, True),
        ("monitoring", "worker", "metrics", True, True),
        ("other", "worker", "metrics", False, False),
        ("worker", "kube-system", 53, True, True),
        ("migration", "other", 5432, True, False),
    ],
)
def test_who_may_connect(least, everything, source, target, port, by_default, when_narrowed):
    ports = {
        each["name"]: each["containerPort"]
        for each in container(templates(least)["server"])["ports"]
    }
    found = [
        may_connect(each, source, target, ports.get(port, port)) for each in (least, everything)
    ]
    assert found == [by_default, when_narrowed]


def test_with_no_peer_for_the_metrics_nobody_reaches_them():
    objects = render({"networkPolicy": {"metricsFrom": []}})
    assert not any(may_connect(objects, "monitoring", each, 9440) for each in ("server", "worker"))


def test_the_packed_chart_has_the_alerts_and_the_dashboard_as_they_are(tmp_path):
    pack = [programs.helm(), "package", CHART, "--destination", tmp_path]
    subprocess.run(pack, check=True, capture_output=True)
    objects, shipped = (
        render(EVERYTHING, chart=next(tmp_path.iterdir())),
        CHART.parent / "monitoring",
    )
    assert objects["PrometheusRule", "boatyard"]["spec"] == yaml.safe_load(
        (shipped / "alerts.yaml").read_text()
    )
    (dashboard,) = objects["ConfigMap", "boatyard-dashboard"]["data"].values()
    assert json.loads(dashboard) == json.loads((shipped / "dashboard.json").read_text())
