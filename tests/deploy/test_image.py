import os
import shutil
import tomllib

import pytest

from boatyard.processes.listening import LOOPBACK, free_ports
from tests.deploy import image
from tests.deploy.chart import render, templates
from tests.deploy.stage import Stage, wait_for
from tests.support import programs
from tests.support.foreground import answers
from tests.support.sites import Site
from tests.support.yard import ROOT, Yard

LOOK_AROUND = """
set -e
id -un
test ! -e /source
touch /var/tmp/anything 2>&1 || true
git --version; ssh -V
cd "$BOATYARD_PROGRAMS"
./helm version; ./kustomize version; ./etcd --version; ./etcdctl version
python -c '
import azure.mgmt.compute, azure.mgmt.network, psycopg, pydo, pyVmomi
from boatyard.processes.programs import etcd, helm, kustomize
print("To download:", [each().title for each in (etcd, helm, kustomize) if not each().present])
'
"""


def test_the_chart_runs_it_as_its_own_user_who_is_not_root():
    wanted = templates(render())["server"]["spec"]["securityContext"]
    assert dict(image.instructions())["USER"] == "{runAsUser}:{runAsGroup}".format(**wanted)
    assert wanted["runAsUser"] > 0


def test_it_has_every_extra_but_the_developers():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    wanted = f"'.[{','.join(sorted(extras.keys() - {'dev'}))}]'"
    assert any(wanted in rest for _, rest in image.instructions())


@pytest.fixture
def built(tmp_path):
    if os.geteuid() or not shutil.which("apt-get"):
        pytest.skip("needs root on Debian")
    yield image.build(tmp_path / "image")
    shutil.rmtree(tmp_path / "image")


@pytest.mark.slow
@pytest.mark.long
@pytest.mark.timeout(1200)
def test_its_steps_make_what_runs_all_three_roles_on_a_read_only_root(built, tmp_path):
    said = built.run(LOOK_AROUND, sealed=True)
    assert said.startswith("boatyard\n")
    assert "Read-only file system" in said
    assert "To download: []" in said

    with Stage(tmp_path) as stage:
        api, port = free_ports(2)
        temporal = [programs.temporal(), "server", "start-dev", "--headless", f"--ip={LOOPBACK}"]
        stage.start("temporal", [*temporal, f"--port={port}"], {})
        client = {
            "BOATYARD_URL": f"http://{LOOPBACK}:{api}",
            "BOATYARD_TOKEN": os.urandom(16).hex(),
        }
        settings = (
            built.env
            | client
            | {
                "BOATYARD_DATABASE_URL": stage.postgres.new_database(),
                "BOATYARD_MASTER_KEY": os.urandom(32).hex(),
                "TEMPORAL_ADDRESS": f"{LOOPBACK}:{port}",
            }
        )
        server = stage.start("server", built.command("server", f"--port={api}"), settings)
        worker = stage.start("worker", built.command("worker"), settings)
        yard = Yard(tmp_path, **client)
        wait_for(server, lambda: answers(f"{yard.api.url}/readyz"))
        wait_for(worker, lambda: "polling" in worker.log.read_text())
        site = Site(yard, "10.20.0.0/24")
        enrolment = {"BOATYARD_URL": yard.api.url, "BOATYARD_ENROLMENT_TOKEN": site.token()}
        agent = stage.start("agent", built.command("agent"), built.env | enrolment)
        wait_for(agent, lambda: site.view["online"])
        for each in (agent, worker):
            each.terminate()
            assert each.wait(60) == 0, each.log.read_text()
