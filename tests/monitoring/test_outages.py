"""What is said when the store fails, and of payloads that Temporal holds encoded."""

import asyncio
import base64
import json
from types import SimpleNamespace

import pytest
import sqlalchemy as sa
from temporalio.api.common.v1 import Payload

from boatyard.errors import Passing
from boatyard.home import Home
from boatyard.model.support import SupportOrder
from boatyard.runtime.installation import Installation
from boatyard.starter.service.metrics import InstallationMetrics
from boatyard.starter.service.support import histories
from boatyard.starter.service.support.gathering import Gathering
from boatyard.store import Store
from boatyard.worker.vitals import require_store_and_temporal
from tests.store.samples import KEY


async def test_with_the_store_down_metrics_health_and_a_bundle_each_say_so(tmp_path):
    home = Home(tmp_path)
    home.log("api").write_text("It may quote a secret.\n")
    store = await Store.open(home.database_url, KEY)
    store.close()
    store.database.engine = sa.create_engine(f"sqlite:///{tmp_path}/gone/boatyard.db")

    families = await asyncio.to_thread(InstallationMetrics(store).collect)
    assert [(s.name, s.value) for f in families for s in f.samples] == [("boatyard_store_up", 0)]
    with pytest.raises(
        Passing, match=r"^The database does not answer\. Check that it is running\.$"
    ):
        await require_store_and_temporal(Installation(home, store), None)
    order = SupportOrder(cluster="demo")
    bundle = await Gathering(home, store, None).bundle(order, administrator=True)
    assert list(bundle.files) == ["health.json", "settings.json", "versions.json"]
    assert "unable to open database" in bundle.left_out[0]
    assert "Any logs" in bundle.left_out[-1]


async def test_an_encoded_payload_is_opened_or_else_left_out():
    async def decode(payloads):
        return [Payload(data=bytes.fromhex(each.data.decode())) for each in payloads]

    def payload(data):
        return {"metadata": {"encoding": "aGV4"}, "data": base64.b64encode(data).decode()}

    client = SimpleNamespace(
        data_converter=SimpleNamespace(payload_codec=SimpleNamespace(decode=decode))
    )
    sound = payload(json.dumps({"cluster": "demo"}).encode().hex().encode())
    assert await histories._opened(client, {"payloads": [sound, payload(b"torn")]}) == {
        "payloads": [{"cluster": "demo"}, "[left out: not readable]"]
    }
