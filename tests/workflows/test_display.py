import json

from boatyard.model.progress import Progress
from boatyard.workflows import display


def test_what_people_wrote_is_not_read_as_markdown():
    shown = display.details("Drain", Progress(stage="<img src=x> [a](b) | **c**\n# d"))
    assert r"\<img src=x\> \[a\](b) \| \*\*c\*\* \# d" in shown


def test_a_summary_fits_temporals_limit_in_any_script():
    assert display.summary("Cordon\n a") == "Cordon a"
    for letter in 'a\N{SNOWMAN}\N{SAILBOAT}"':
        assert 200 < len(json.dumps(display.summary(letter * 1000))) < 350
