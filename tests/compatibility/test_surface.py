"""What was written against any version keeps working."""

import pytest

from tests.compatibility.copies import COPIES, CURRENT
from tests.compatibility.surface import openapi

for_each_copy = pytest.mark.parametrize("copy", COPIES, ids=lambda copy: copy.name)


@for_each_copy
def test_nothing_in_a_copy_is_broken(copy):
    assert copy.breaks() == []


@for_each_copy
def test_the_copy_of_this_version_guards_all_that_it_has(copy):
    is_current = copy.stored(CURRENT) == copy.today()
    assert is_current, f"Run `make reference` to add what is new to {copy.name}."


def test_no_model_of_the_api_is_named_after_its_module():
    """Pydantic does that when two classes share a name, and generated clients would then."""
    assert [name for name in openapi()["components"]["schemas"] if "__" in name] == []
