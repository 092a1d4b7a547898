import pytest

from tests.support.local import LocalCluster
from tests.support.waiting import until


@pytest.fixture
def local(yard):
    """Makes clusters for a test that changes or damages them."""
    made = []

    def create(name, **spec):
        made.append(LocalCluster(yard, name, **spec))
        return made[-1].create()

    yield create
    for cluster in made:
        cluster.run("delete", "--yes")


@pytest.fixture(scope="module")
def control_plane(yard, request):
    cluster = LocalCluster(yard, request.module.__name__.rpartition("test_")[2], workers=2).create()
    yield cluster
    cluster.run("delete", "--yes")


@pytest.fixture
def shared(control_plane):
    """A cluster that the tests of a module share, cleared after each."""
    yield control_plane
    for name in control_plane.cordoned():
        control_plane.kubectl("uncordon", name)

    def cleared():
        """A controller that is on its way out can still replace a pod, so look again."""
        kinds = "deploy,rs,ds,job,pdb,pods"
        control_plane.kubectl("delete", kinds, "--all", "--force", "--grace-period=0", check=False)
        return not control_plane.names(kinds)

    until(cleared, "the test's workloads to go")
