"""The manual page against the code."""

import re

from tests.clouds.aks.double.routes import ROUTES
from tests.support.yard import ROOT

MANUAL = (ROOT / "docs" / "aks.md").read_text()


def test_the_role_allows_just_the_calls_that_the_double_answers():
    listed = re.search(r"```text\n(.*?)```", MANUAL, re.DOTALL)[1].split()
    assert listed == sorted({permission for _, _, permission, _ in ROUTES})
