"""What pages show of one cluster that no test changes, and how they keep it fresh."""

import json
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from boatyard.model.cloud import Cost, CostLine
from boatyard.model.plan import Difference
from boatyard.model.views import AddonView, AlarmView, CloudView, StatusView
from tests.console.pages import button, downloaded, go, refresh, region, route_of, row
from tests.support.teams import Team

pytestmark = pytest.mark.slow
MARKUP = "<b>bold</b>"
# Refreshes the page with its timers held, and gives the seconds after which it would ask again.
NEXT_LOOKS = """async () => {
    const [timers, real] = [(window.timers = []), setTimeout];
    const main = document.querySelector("main");
    window.setTimeout = (act, ms) => void timers.push({ act, ms });
    main.firstChild.append(document.createElement("hr"));
    document.dispatchEvent(new Event("visibilitychange"));
    while (main.querySelector(".page > hr")) await new Promise((next) => real(next, 20));
    window.setTimeout = real;
    return timers.map(({ ms }) => ms / 1000);
}"""
REQUESTS_HIDDEN_THEN_SEEN = """() => {
    let requests = 0;
    const real = fetch;
    window.fetch = (...given) => (requests++, real(...given));
    Object.defineProperty(document, "hidden", { value: true, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
    timers.pop().act();
    const whileHidden = requests;
    delete document.hidden;
    document.dispatchEvent(new Event("visibilitychange"));
    return [whileHidden, requests];
}"""


@pytest.fixture(scope="module")
def team(yard):
    return Team(yard)


@pytest.fixture(scope="module")
def cluster(team):
    return team.create(workers=1)


def drawn(page):
    expect(page.locator("main:not([aria-busy]) h1")).to_be_visible()
    return page


def with_a_cloud_and_troubles(status, cost_url):
    """What no in-memory cluster has is made with the API's own models."""
    alarm = AlarmView(
        id="node/one",
        severity="critical",
        text=f"Node {MARKUP} is not Ready.",
        next="boatyard remediate one",
        since=datetime.now(UTC),
        raised=True,
    )
    addon = AddonView(
        name="ingress",
        origin="blueprint base",
        state="not-ready",
        message=MARKUP,
        namespace=None,
        release="ingress",
        revision=3,
        checked_at=None,
    )
    lines = [CostLine(item="control plane", monthly="73"), CostLine(item="pool", monthly="1400.5")]
    cloud = CloudView(
        name="one",
        busy=None,
        drift=[Difference(path="spec.pools[workers].count", before=1, after=4)],
        addons={"coredns": "v1.12.1"},
        holdings=[],
        cost=Cost(currency="USD", lines=lines),
        cost_url=cost_url,
    )
    view = StatusView.model_validate(status)
    health = view.health.model_copy(update={"result": "critical", "alarms": [alarm]})
    changes = {"health": health, "addons": [addon], "cloud": cloud}
    return view.model_copy(update=changes).model_dump(mode="json")


def test_a_cluster_shows_its_alarms_drift_addons_and_cost(visit, team, cluster):
    page = visit(team.viewer.token, route_of(cluster))
    cost = region(page, "Estimated cost")
    expect(cost).to_contain_text("no prices")

    def answer_with(cost_url):
        status = with_a_cloud_and_troubles(cluster.status(), cost_url)
        page.route(f"**/v1{route_of(cluster)}", lambda route: route.fulfill(json=status))
        refresh(page)

    answer_with("https://bill.invalid/one")
    expect(page.get_by_role("alert")).to_have_text(
        f"Node {MARKUP} is not Ready.Next: boatyard remediate one"
    )
    expect(region(page, "Overview")).to_contain_text("Critical")
    drift = page.locator(".notice", has_text="The cloud differs")
    expect(drift.locator("li > *")).to_have_text(["spec.pools[workers].count", "1", "4"])
    expect(drift).to_contain_text(f"boatyard drift {cluster.name} --project {team.name}")
    for name, cells in {
        "ingress": [f"ingress{MARKUP}", "Not ready", "blueprint base", "Revision 3"],
        "coredns": ["coredns", "Managed", "the cloud", "v1.12.1"],
    }.items():
        expect(row(region(page, "Add-ons"), name).get_by_role("cell")).to_have_text(cells)
    expect(cost.locator("dd")).to_have_text(["73.00 USD", "1,400.50 USD", "1,473.50 USD"])
    expect(cost.get_by_role("link")).to_have_attribute("href", "https://bill.invalid/one")
    answer_with("javascript:alert(1)")
    expect(cost.get_by_role("link")).to_have_count(0)


def test_an_admin_downloads_the_clusters_own_kubeconfig(visit, team, cluster):
    page = visit(team.admin.token, route_of(cluster))
    button(page, "Kubeconfig").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Role").select_option("own")
    expect(dialog.get_by_label("Namespace")).to_be_hidden()
    file = downloaded(page, button(dialog, "Download").click)
    assert json.loads(file.read_text()) == {"kind": "Config"}
    assert [entry["actor"] for entry in team.trail(action="kubeconfig")] == [team.admin.name]


def test_a_fleet_is_polled_seldom_if_large_and_not_if_hidden_or_refused(visit, team, cluster):
    page = drawn(visit(team.viewer.token))
    assert page.evaluate(NEXT_LOOKS) == [10]
    assert page.evaluate(REQUESTS_HIDDEN_THEN_SEEN) == [0, 1]

    status = cluster.status()
    many = [status | {"name": f"c{number}"} for number in range(60)]
    recalled = [each | {"seenAt": "2030-01-01T00:00:00Z"} for each in many]
    for answer, looks in (
        (lambda route: route.fulfill(json=recalled), [10]),
        (lambda route: route.fulfill(json=many), [30]),
        (lambda route: route.abort(), [30]),
    ):
        page.route("**/v1/clusters?limit=1000", answer)
        assert page.evaluate(NEXT_LOOKS) == looks
    for route in ("/?project=default", "/audit?project=default"):
        go(page, route)
        assert drawn(page).evaluate(NEXT_LOOKS) == [], route


def test_a_page_says_when_it_is_out_of_date_and_outlives_its_session(visit, team, cluster):
    page = drawn(visit(team.viewer.token, route_of(cluster)))
    banner, status = page.get_by_text("This page is out of date"), f"**/v1{route_of(cluster)}"
    for mishap, looks in (
        (lambda route: route.abort(), [8]),
        (lambda route: route.fulfill(status=404, json={"detail": "It is gone."}), []),
    ):
        page.route(status, mishap)
        assert page.evaluate(NEXT_LOOKS) == looks
        expect(banner).to_be_visible()
        expect(region(page, "Nodes")).to_contain_text(cluster.worker(1))
        page.unroute(status)
        refresh(page)
        expect(banner).to_have_count(0)

    page.context.clear_cookies()
    refresh(page)
    page.get_by_label("API token").fill(team.viewer.token)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name=cluster.name, exact=True)).to_be_visible()
