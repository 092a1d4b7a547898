"""Who may be an agent of a site, through the commands that an admin and an agent's owner run."""

import pytest

from tests.support.sites import Agent, Site, TlsFront

pytestmark = pytest.mark.slow


def test_the_life_of_a_site_and_its_agent(yard, team):
    def site(*arguments, **how):
        return team.admin.run("site", *arguments, "--project", team.name, **how)

    site("create", "lab", "--allow", "10.0.0.0/24", "--reason", "new rack")
    token = site("token", "lab").stdout.strip()
    given = {"BOATYARD_URL": yard.api.url, "BOATYARD_ENROLMENT_TOKEN": token}

    with Agent(yard.folder, "--site", "other", **given) as mistaken:
        assert mistaken.ended() == 1
        assert f"belongs to site {team.name}/lab, and cannot speak for 'other'" in mistaken.said

    with Agent(yard.folder, **given) as agent:
        agent.connected()
        with Agent(yard.folder, **given) as second:
            assert second.ended() == 1
            assert "has been used by another agent" in second.said

        agent.process.terminate()
        assert agent.ended() == 0
        del agent.env["BOATYARD_ENROLMENT_TOKEN"]
        agent.start()
        agent.connected()
        site("update", "lab", "--allow", "10.0.1.0/24")
        agent.connected(2)
        assert "10.0.1.0/24" in site("list").stdout

        assert "Site lab is offline" in site("revoke", "lab", "--yes").stdout
        assert agent.ended() == 1
        assert "was revoked" in agent.said
        assert sorted(each.name for each in agent.home.rglob("*")) == ["agent", "enrolment", "seed"]

    site("delete", "lab", "--yes")
    trail = [each for each in team.trail() if each["subject"] == f"site/{team.name}/lab"]
    actions = ["create", "issue token", "enrol", "update", "revoke", "delete"]
    assert [each["action"] for each in trail] == actions
    assert (trail[0]["actor"], trail[0]["reason"]) == (team.admin.name, "new rack")
    assert any(
        "cannot speak for" in (e["detail"] or "") for e in yard.api.get("/audit", result="refused")
    )
    files = [*yard.home.path.glob("*.db*"), *yard.home.path.rglob("*.log")]
    assert not [each for each in files if token.encode() in each.read_bytes()]


@pytest.mark.long
def test_an_agent_that_cannot_work_says_why(yard):
    site = Site(yard)
    with TlsFront(yard.folder, yard.api.url) as front, site.agent(url=front.url) as agent:
        assert agent.ended() == 1
        assert "not trusted" in agent.said
    for token, status, words in [
        ("bya_unknown", 1, "knows neither this agent nor its token"),
        (site.token(ttl="1ms"), 1, "has expired"),
        (yard.api.token, 2, "no enrolment token"),
        (" ", 2, "has not enrolled"),
    ]:
        with site.agent(token=token) as agent:
            assert agent.ended() == status
            assert words in agent.said
