"""A real Temporal behind real TLS. "At once" means with a message other than that of a silence."""

import os

import pytest

from boatyard.errors import BadInput, Passing, Refused
from boatyard.processes.listening import LOOPBACK, free_ports
from boatyard.worker import connection, settings
from boatyard.worker.main import register_search_attributes
from tests.scale_out.gateway import Gateway, pair

CA = "TEMPORAL_TLS_SERVER_CA_CERT_PATH"
CERTIFICATE, KEY = "TEMPORAL_TLS_CLIENT_CERT_PATH", "TEMPORAL_TLS_CLIENT_KEY_PATH"
API_KEY = "the-api-key-of-the-tests"


@pytest.fixture
def connect(store, monkeypatch):
    async def with_only(*changes):
        for name in [name for name in os.environ if name.startswith("TEMPORAL_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("TEMPORAL_CONFIG_FILE", os.devnull)
        for name, value in (each for change in changes for each in change.items()):
            monkeypatch.setenv(name, str(value))
        client = await connection.connect(store)
        await client.count_workflows()
        return client

    return with_only


async def test_tls(temporal, connect, tmp_path):
    with Gateway(tmp_path, temporal) as gateway:
        await connect(gateway.settings)
        with pytest.raises(Refused, match=f"not trusted.*{CA}"):
            await connect(gateway.settings, {CA: pair(tmp_path / "other", "other")[0]})
        with pytest.raises(Refused, match=r"another name.*TEMPORAL_TLS_SERVER_NAME"):
            await connect(gateway.settings, {"TEMPORAL_TLS_SERVER_NAME": "elsewhere"})
        with pytest.raises(Refused, match="does not speak TLS"):
            await connect(gateway.settings, {"TEMPORAL_ADDRESS": temporal})


async def test_a_client_certificate(temporal, connect, tmp_path):
    ours, theirs = pair(tmp_path / "ours", "boatyard"), pair(tmp_path / "theirs", "stranger")
    with Gateway(tmp_path, temporal, client=ours[0]) as gateway:
        await connect(gateway.settings, {CERTIFICATE: ours[0], KEY: ours[1]})
        for wrong in ({CERTIFICATE: theirs[0], KEY: theirs[1]}, {}):
            with pytest.raises(Refused, match=f"client certificate.*{CERTIFICATE}"):
                await connect(gateway.settings, wrong)
        for wrong, words in (
            ({CERTIFICATE: ours[0], KEY: theirs[1]}, f"{KEY} is not the key"),
            ({CERTIFICATE: ours[0]}, f"{KEY} must name a private key"),
            ({CERTIFICATE: ours[1], KEY: ours[1]}, f"{CERTIFICATE} must name a certificate"),
            ({CA: tmp_path / "absent"}, "No such file.*absent"),
        ):
            with pytest.raises(BadInput, match=words):
                await connect(gateway.settings, wrong)


async def test_an_api_key_from_a_variable_or_a_profile(temporal, connect, tmp_path):
    with Gateway(tmp_path, temporal, api_key=API_KEY) as gateway:
        await connect(gateway.settings, {"TEMPORAL_API_KEY": f"{API_KEY}\n"})
        for wrong in ({"TEMPORAL_API_KEY": "hunter2"}, {}):
            with pytest.raises(Refused, match="refuses the API key") as refusal:
                await connect(gateway.settings, wrong)
            assert "hunter2" not in str(refusal.value)

        file = tmp_path / "temporal.toml"
        profile = {"TEMPORAL_CONFIG_FILE": file, "TEMPORAL_PROFILE": "cloud"}
        file.write_text(
            f'[profile.cloud]\naddress = "{gateway.address}"\napi_key = "{API_KEY}"\n'
            f'namespace = "bare"\n[profile.cloud.tls]\nserver_ca_cert_path = "{gateway.ca}"\n'
        )
        client = await connect(profile)
        with pytest.raises(Refused, match=r"tcld .* bare .*BoatyardState=Keyword"):
            await register_search_attributes(client)

        file.write_text(f'[profile.cloud]\napi_key = "{API_KEY}\n')
        with pytest.raises(BadInput, match="cannot be read") as refusal:
            await connect(profile)
        assert API_KEY not in str(refusal.value)


async def test_what_may_yet_come_is_waited_for_and_then_named(temporal, connect, monkeypatch):
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 0)
    with pytest.raises(Passing, match="has no namespace absent"):
        await connect({"TEMPORAL_ADDRESS": temporal, "TEMPORAL_NAMESPACE": "absent"})
    for tls in ("true", "false"):
        with pytest.raises(Passing, match="does not answer"):
            await connect(
                {"TEMPORAL_ADDRESS": f"{LOOPBACK}:{free_ports(1)[0]}", "TEMPORAL_TLS": tls}
            )
    with pytest.raises(BadInput, match="TEMPORAL_ADDRESS"):
        await connect({"TEMPORAL_ADDRESS": f"{LOOPBACK}:port"})


@pytest.mark.parametrize(
    ("name", "read", "wrong"),
    [
        ("BOATYARD_STOP_GRACE", settings.stop_grace, ["30", "-1s", "soon"]),
        ("BOATYARD_PAYLOAD_ENCRYPTION", settings.encrypts_payloads, ["1", "ture"]),
        ("BOATYARD_WORKER_SLOTS", settings.worker_slots, ["0", "1001", "many"]),
        ("BOATYARD_TEMPORAL_UI", settings.temporal_ui, ["temporal:8233", "http://[", "*"]),
    ],
)
def test_a_wrong_setting_is_named(monkeypatch, name, read, wrong):
    for value in wrong:
        monkeypatch.setenv(name, value)
        with pytest.raises(BadInput, match=name):
            read()
