import asyncio
from datetime import timedelta

import pytest

from boatyard.errors import Passing, Unidentified
from boatyard.model.sites import Invitation, Purpose, SiteSettings, Tunnel
from tests.store.samples import ANN

DAY = timedelta(days=1)


async def invited(store, name, token, **invitation):
    site = await store.sites.create("default", name, SiteSettings(allow=["10.0.0.0/8"]), ANN)
    return site, await store.sites.invite(site, token, Invitation(**invitation), DAY, ANN)


def tunnel(name, agent):
    return Tunnel(id=name, agent_id=agent.id, host="api1", port=1, secret="hush")


async def test_of_agents_that_race_for_a_token_one_key_wins(store):
    await invited(store, "lab", "token")
    assert not await store.sites.is_served("default", "lab")
    keys = ["a", "b", "a", "b"]
    tries = (store.sites.admit(key, "token", "", "host") for key in keys)
    ends = await asyncio.gather(*tries, return_exceptions=True)
    refused = [key for key, end in zip(keys, ends, strict=True) if isinstance(end, Unidentified)]
    assert refused in (["a", "a"], ["b", "b"])
    assert [end for end in ends if type(end) not in (tuple, Unidentified)] == []
    assert await store.sites.is_served("default", "lab")


async def test_a_token_serves_its_own_site_and_purpose_alone(store, cluster):
    lab, _ = await invited(store, "lab", "one")
    await invited(store, "edge", "two", purpose=Purpose.REGISTRATION, cluster_uid=cluster)
    await store.sites.admit("key", "one", "default/lab", "host")
    assert (await store.sites.admit("key", "two", "", "host"))[0] == lab
    with pytest.raises(Unidentified):
        await store.sites.admit("another", "two", "", "host")
    with pytest.raises(Unidentified):
        await store.sites.register("key", "one", "", "10.1.0.1:443", {})

    for place in ("11.0.0.1:443", "12.0.0.1:443"):
        await store.sites.register("job", "two", "", place, {"at": place})
    allowed = (await store.sites.named("default", "edge")).settings.allow
    assert allowed == ["10.0.0.0/8", "11.0.0.1:443"]
    assert await store.secrets.get(cluster, "kubeconfig") == '{"at": "11.0.0.1:443"}'


async def test_a_revocation_takes_the_tunnels_from_every_api_server(store):
    site, agent = await invited(store, "lab", "token")
    await store.tunnels.open(site, tunnel("t1", agent), "one")
    await store.tunnels.open(site, tunnel("t2", agent), "two")
    assert await store.tunnels.to("default", "lab") == [tunnel("t1", agent), tunnel("t2", agent)]
    assert await store.tunnels.to("shop", "lab") == []
    assert await store.tunnels.renew("two", ["t2"]) == {"t2"}

    await store.sites.revoke([agent.id], ANN)
    assert await store.tunnels.renew("two", ["t2"]) == set()
    assert await store.tunnels.to("default", "lab") == []
    with pytest.raises(Passing):
        await store.tunnels.open(site, tunnel("t3", agent), "one")
    await store.sites.delete(site, ANN)
    assert await store.sites.all("default") == []
