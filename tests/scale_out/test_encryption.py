"""Payload encryption, and the codec endpoint."""

import asyncio
import base64
import json
from types import SimpleNamespace

import httpx
import pytest
from temporalio.api.common.v1 import Payload
from temporalio.api.failure.v1 import Failure
from temporalio.exceptions import ApplicationError

from boatyard.errors import BadInput
from boatyard.home import Home
from boatyard.runtime.installation import Installation
from boatyard.starter.api.app import make_app
from boatyard.starter.service.context import Service
from boatyard.worker.encryption import KEY_ID, converter
from boatyard.worker.main import register_search_attributes
from boatyard.workflows import display
from tests.scale_out.gateway import Gateway
from tests.support.histories import connect, raw_histories
from tests.support.plant import Plant, stop
from tests.support.waiting import until

TOKEN, UI = "t" * 16, "https://temporal.example"
PLAIN = {"payloads": [{"metadata": {"encoding": "anNvbi9wbGFpbg=="}, "data": "ImhhcmJvdXIi"}]}


@pytest.fixture
async def on(store):
    return await converter(store.payload_keys, encrypts=True)


@pytest.fixture
async def off(store):
    return await converter(store.payload_keys, encrypts=False)


async def test_either_setting_reads_what_the_other_wrote(off, on):
    (plain,), (secret,) = await off.encode(["harbour"]), await on.encode(["harbour"])
    assert b"harbour" in plain.data
    assert b"harbour" not in secret.SerializeToString()
    for reader in (on, off):
        assert await reader.decode([plain, secret]) == ["harbour"] * 2

    failure = Failure()
    await on.encode_failure(ApplicationError("harbour", "harbour"), failure)
    assert b"harbour" not in failure.SerializeToString()
    assert (await off.decode_failure(failure)).message == "harbour"


async def test_all_processes_write_with_one_key(store, on):
    (payload,) = await on.encode([1])
    assert payload.metadata[KEY_ID].decode() == await store.payload_keys.current()


async def test_a_changed_or_foreign_payload_is_refused(on):
    (sound,) = await on.encode(["harbour"])
    flipped = sound.data[:-1] + bytes([sound.data[-1] ^ 1])
    for key_id, data, words in (
        (sound.metadata[KEY_ID], flipped, "was changed"),
        (sound.metadata[KEY_ID], b"", "was changed"),
        (b"0123abcd", sound.data, "key 0123abcd, which the database"),
        (b"\xff\0", sound.data, "other than Boatyard"),
    ):
        with pytest.raises(BadInput, match=words):
            await on.decode([Payload(metadata={**sound.metadata, KEY_ID: key_id}, data=data)])


async def test_the_longest_summary_is_within_temporals_limit(on):
    (payload,) = await on.encode([display.summary("x" * 1000)])
    assert payload.ByteSize() <= 400


@pytest.fixture
async def http(store, on, tmp_path, monkeypatch):
    monkeypatch.setenv("BOATYARD_TEMPORAL_UI", f"{UI}:443/ui/")
    service = Service(Installation(Home(tmp_path), store), SimpleNamespace(data_converter=on))
    transport = httpx.ASGITransport(make_app(service, TOKEN))
    async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as client:
        yield client


def bearer(token=TOKEN):
    return {"Authorization": f"Bearer {token}"}


async def test_the_endpoint_is_for_administrators_and_refuses_nonsense(http):
    secret = (await http.post("/v1/codec/encode", json=PLAIN, headers=bearer())).json()
    assert b"harbour" not in base64.b64decode(secret["payloads"][0]["data"])
    assert (await http.post("/v1/codec/decode", json=secret, headers=bearer())).json() == PLAIN

    order = {"name": "ci", "project": "default", "roles": ["admin"]}
    admin = (await http.post("/v1/tokens", json=order, headers=bearer())).json()["token"]
    for headers, status in ((bearer(admin), 403), ({}, 401)):
        answer = await http.post("/v1/codec/decode", json=secret, headers=headers)
        assert answer.status_code == status
    for nonsense in ({"data": "?"}, {"metadata": {"\ud800": ""}}, {"data": "é"}, 1):
        body, headers = json.dumps({"payloads": [nonsense]}), {"Content-Type": "application/json"}
        answer = await http.post("/v1/codec/decode", content=body, headers=bearer() | headers)
        assert answer.status_code == 400


async def test_only_temporals_ui_may_use_a_session_and_only_for_the_codec(http):
    console = {"Boatyard-Console": "1"}
    assert (await http.post("/auth/session", json={"token": TOKEN}, headers=console)).is_success
    asking = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "content-type,x-namespace",
    }
    for origin, path, is_open in (
        (UI, "/v1/codec/decode", True),
        ("https://other.example", "/v1/codec/decode", False),
        (UI, "/v1/tokens", False),
    ):
        page = {"Origin": origin, "Sec-Fetch-Site": "same-site"}
        preflight = await http.options(path, headers=page | asking)
        answer = await http.post(path, json=PLAIN, headers=page)
        assert answer.status_code == (200 if is_open else 403)
        for each in (preflight, answer):
            assert each.headers.get("Access-Control-Allow-Origin") == (UI if is_open else None)


@pytest.mark.slow
def test_an_encrypted_life_behind_an_api_key_with_temporals_cli(temporal, tmp_path):
    async def add_search_attributes():
        await register_search_attributes(await connect(plant))

    def start(workflow_id, *flags):
        reason = "jetsam password=lagan"
        request = {"cluster": cluster.name, "to": "1.33.2", "approval": "plan", "reason": reason}
        where = [f"--task-queue={plant.name}", "--type=upgrade", f"--workflow-id={workflow_id}"]
        plant.temporal("workflow", "start", *where, f"--input={json.dumps(request)}", *flags)
        until(lambda: cluster.status()["operation"]["workflowId"] == workflow_id, "its record")
        return plant.wait(cluster.status()["operation"], "awaiting-approval")

    with Plant(tmp_path, temporal) as plant, Gateway(tmp_path, temporal, api_key="key") as gateway:
        codec = [f"--codec-endpoint={plant.api.url}/v1/codec"]
        codec += [f"--codec-auth=Bearer {plant.api.token}"]
        cloud = gateway.settings | {"TEMPORAL_API_KEY": "key"}
        # As on Temporal Cloud, someone else must add these.
        asyncio.run(add_search_attributes())
        plant.server(BOATYARD_PAYLOAD_ENCRYPTION="true", **cloud)
        worker = plant.worker(BOATYARD_PAYLOAD_ENCRYPTION="true", **cloud)
        plant.ready()
        cluster = plant.describe("one", workers=0).set_up()
        first = start(f"{plant.name}-first", *codec)
        signal = ["workflow", "signal", "-w", first["workflowId"], "--name=reject"]
        plant.temporal(*signal, '--input={"reason": "flotsam"}', *codec)
        assert "flotsam" in plant.wait(first, "canceled")["message"]

        shown = ["workflow", "show", "-w", first["workflowId"], "--detailed"]
        until(lambda: "WorkflowExecutionFailed" in plant.temporal(*shown), "its end")
        assert "flotsam" in plant.temporal(*shown, *codec)
        kept = until(lambda: [t for n, t in raw_histories(plant).items() if "-first" in n], "it")
        for word in ("flotsam", "jetsam", "1.33.2"):
            assert word not in kept[0]

        files = plant.api.post("/support-bundles", {"cluster": cluster.name})["files"]
        (history,) = (text for path, text in files.items() if "-upgrade.history" in path)
        assert "jetsam password=[redacted]" in history
        assert "not readable" not in history
        assert "lagan" not in str(files)

        # Begun in plain text, continued encrypted, and finished with encryption turned off.
        second = start(f"{plant.name}-second")
        stop(worker)
        plant.worker()
        plant.signal(second, "approve")
        plant.wait(second, "succeeded")
