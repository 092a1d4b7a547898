"""Temporal's own UI reads encrypted payloads with the console's session."""

from urllib.parse import quote, urlsplit

import pytest
from playwright.sync_api import expect

from boatyard.processes.listening import LOOPBACK
from boatyard.worker.stack import Stack
from tests.support.memory import MemoryCluster

CHOSEN_IN_ITS_DIALOG = """
localStorage.endpoint = JSON.stringify("%s/v1/codec");
localStorage.includeCredentials = localStorage.overrideRemoteCodecConfiguration = true;
"""


@pytest.mark.slow
@pytest.mark.long
def test_the_ui_decrypts_for_an_administrator_who_is_signed_in(browser, own_yard):
    own_yard.run("up", BOATYARD_PAYLOAD_ENCRYPTION="true")
    stack, cluster = Stack.of(own_yard.home), MemoryCluster(own_yard, "one", workers=0).set_up()
    snapshot = own_yard.wait(cluster.start("snapshot create", "--reason=flotsam"), "succeeded")
    workflow = quote(snapshot["workflowId"], safe="")

    with browser.new_context() as context:
        context.route(lambda url: urlsplit(url).hostname != LOOPBACK, lambda route: route.abort())
        context.add_init_script(CHOSEN_IN_ITS_DIALOG % stack.api)
        page = context.new_page()
        with page.expect_response(
            lambda each: "/v1/codec/decode" in each.url, timeout=90_000
        ) as asked:
            page.goto(f"{stack.temporal_ui}/namespaces/default/workflows/{workflow}")
        assert asked.value.status == 401
        expect(page.get_by_text("flotsam")).to_have_count(0)

        session = {"data": {"token": own_yard.home.token}, "headers": {"Boatyard-Console": "1"}}
        assert context.request.post(f"{stack.api}/auth/session", **session).ok
        page.reload()
        expect(page.get_by_text("flotsam").first).to_be_attached()
