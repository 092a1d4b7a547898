"""Two ways out of a private cluster's create. The longer ones are in `eks/test_private.py`."""

import pytest

from tests.clouds.eks.private import Private
from tests.support.waiting import until


@pytest.mark.slow
@pytest.mark.parametrize("cloud", ["eks"], indirect=True)
def test_the_node_is_gone_after_a_cancel_and_after_its_agent_is_revoked(yard, cloud):
    with Private(yard, cloud) as private:
        create = private.start()
        until(private.nodes, "the bootstrap node", 300)
        private.cluster.run("cancel")
        yard.wait(create, "canceled")
        assert private.nodes() == ["terminated"]

        again = private.start()
        until(lambda: len(private.nodes()) == 2, "the next one", 300)
        yard.run("site", "revoke", private.site.name, "--yes")
        assert "revoked" in yard.wait(again, "failed")["message"]
        assert private.nodes() == ["terminated"] * 2
