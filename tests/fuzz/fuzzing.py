"""`make test` runs the same few examples each time, and `make fuzz` many new ones."""

import contextlib
import os
import time

from hypothesis import HealthCheck, currently_in_test_context, event, settings
from hypothesis import strategies as st

MANY = int(os.environ.get("FUZZ_EXAMPLES", 0))
MOST_SECONDS = 10
"""Of the processor's time, which a busy machine does not stretch."""
fuzzed = settings(
    max_examples=MANY or 20,
    derandomize=not MANY,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)


@contextlib.contextmanager
def only(*errors):
    """The block ends soon, and well or with one of these errors, which can be printed."""
    began, ending = time.process_time(), "accepted"
    try:
        yield
    except errors as error:
        ending = f"refused with {type(error).__name__}"
        str(error).encode()
    assert time.process_time() - began < MOST_SECONDS
    if currently_in_test_context():
        event(ending)


def spliced(data, content, pieces):
    """With a few stretches cut out, overwritten or put in."""
    for _ in range(data.draw(st.integers(1, 3))):
        start = data.draw(st.integers(0, len(content)))
        end = start + data.draw(st.sampled_from([0, 0, 1, 1, 8, len(content)]))
        content = content[:start] + data.draw(pieces) + content[end:]
    return content


def places_in(value):
    """Each container and key, at any depth."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places_in(value[key])


def mutate(data, document, values, keys):
    """Replace, drop, rename or double a few of its parts."""
    for _ in range(data.draw(st.integers(1, 3))):
        if not (places := list(places_in(document))):
            return
        holder, key = places[data.draw(st.integers(0, len(places) - 1))]
        how = data.draw(st.sampled_from(["replace", "replace", "replace", "drop", "add"]))
        if how == "replace":
            holder[key] = data.draw(values)
        elif how == "drop":
            del holder[key]
        elif isinstance(holder, list):
            holder.append(holder[key])
        else:
            holder[data.draw(keys)] = data.draw(values)
