import asyncio
import base64
import json

from temporalio.client import Client


def histories(yard, query=""):
    async def fetch():
        namespace = yard.env.get("TEMPORAL_NAMESPACE", "default")
        client = await Client.connect(yard.temporal_address, namespace=namespace)
        return [history async for history in client.list_workflows(query).map_histories()]

    return asyncio.run(fetch())


def decoded(history):
    """A history as text, with its payloads readable."""

    def open_payload(node):
        if "metadata" in node and isinstance(node.get("data"), str):
            return base64.b64decode(node["data"]).decode(errors="replace")
        return node

    return json.dumps(json.loads(history.to_json(), object_hook=open_payload))
