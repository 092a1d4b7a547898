"""Adopting hosts that only a site's agent reaches."""

import contextlib
import shutil
from pathlib import Path

import pytest

from boatyard.model.records import Author
from boatyard.model.sites import SiteSettings
from boatyard.starter.service.adopting import discovering
from boatyard.starter.service.adopting.orders import DraftOrder
from boatyard.transport.sites.route import SiteRoute
from tests.adoption import layouts
from tests.adoption.conftest import ANN, blockers
from tests.ssh.sshd import Key, Sshd
from tests.support.sites import LOOPBACK, Site

pytestmark = pytest.mark.slow


def test_the_command_takes_the_site_and_no_other_way(yard, team, tmp_path):
    site, key = Site(yard, LOOPBACK, project=team.name), Key.new(tmp_path / "key")
    run, project = team.admin.run, ("--project", team.name)
    run(
        "credential",
        "create",
        "hosts",
        "--type",
        "ssh",
        "--from-file",
        f"privateKey={key.path}",
        *project,
    )
    with contextlib.closing(Sshd(tmp_path / "host", key)) as sshd:
        sshd.shim("sudo", 'while [ "$1" != -- ]; do shift; done; shift; exec "$@"')
        # A confined host has no /etc/alternatives, through which awk is found.
        (sshd.etc / "alternatives").mkdir()
        (sshd.etc / "alternatives/awk").symlink_to(Path(shutil.which("awk")).resolve())
        login = ("--credential", "hosts", "--user", sshd.user, "--port", sshd.port, *project)
        discover = ("adopt", "--discover", sshd.address, "--site", site.name, *login)

        assert "offline" in run(*discover, status=1).text
        assert sshd.logins == 0
        with site.agent() as agent:
            agent.connected()
            site.wait(online=True)
            assert "runs no kubelet, RKE2 or K3s" in run(*discover, status=1).text
    assert "--site goes with --discover" in run("adopt", "-f", "-", "--site", "a", status=2).text


async def test_the_site_goes_into_the_spec_and_the_claims(harbour, office, monkeypatch):
    async def answering(*_):
        pass

    monkeypatch.setattr(SiteRoute, "tunnel", answering)
    monkeypatch.setattr(SiteRoute, "require", answering)
    settings, (server, _) = SiteSettings(allow=[LOOPBACK]), layouts.k3s(harbour)
    await office.store.sites.create("default", "cellar", settings, Author(actor="ann"))
    login = {"address": server.address, "credential": "key"}
    order = DraftOrder(name="demo", server=login, site="cellar")

    spec = (await discovering.discover(office.service, ANN, "default", order)).spec

    assert blockers(await office.adopt(spec, ANN)) == []
    assert (await office.cluster()).record.spec.site == "cellar"
    places = [each.place for each in await office.store.claims.held()]
    assert [each.endswith("in site default/cellar") for each in places] == [True, True]
