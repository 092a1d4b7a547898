"""The loader, with every provider's rules, on the examples gone wrong."""

import copy
import functools
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from boatyard.rules import provider_rules
from boatyard.spec.loader import loads
from boatyard.spec.problems import SpecError
from tests.fuzz.fuzzing import fuzzed, mutate, only, places_in, spliced

FILES = sorted((Path(__file__).parents[2] / "examples").glob("*.yaml"))
ODD = [
    *("", " ", "\0", "\ud800", "\n", "²", "٣", "-1", "0", "1e999", "nan", "inf", "9" * 5000),
    *("101%", "%", "-5%", "1.", "1.2.3.4", "v", "9" * 30 + "d", "1e99Gi", "a" * 5000, "*", "/"),
    *("::", "::/0", "0.0.0.0/0", "10.0.0.1/33", "http://[", "https://a:99999", "../..", "a/b/c"),
    *("${", "${ . }", "${ fail }", "{", "{x}", "{0}", "(", "a in (", "*/0 * * * *", "24:00"),
    *("0001-01-01", "9999-12-31", "9999-12-31T23:59:59-23:59", "Europe", "FREQ=SECONDLY"),
]
SYNTAX = [
    *(b"&a ", b"*a", b"<<: ", b"!!binary ", b"!x ", b"? ", b"- ", b": ", b"[", b"{", b'"', b"'"),
    *(b"\n---\n", b"\n...\n", b"%YAML 1.9\n---\n", b"%TAG ! %ff\n", b"|9\n", b"\t", b"\r", b"\0"),
    *(b"\xff\xfe", b"\xef\xbb\xbf", b"\xc2\x85", b'"\\UFFFFFFFF"', b'"\\ud800"', b"!<%ff> ", b""),
]


@functools.cache
def corpus():
    """The examples' documents, and every key and value in them."""
    documents = [each for file in FILES for each in YAML(typ="base").load_all(file) if each]
    places = list(places_in(documents))
    keys = sorted({key for _, key in places if isinstance(key, str)})
    return documents, keys, [holder[key] for holder, key in places]


def values():
    _, keys, parts = corpus()
    scalars = st.sampled_from(ODD) | st.none() | st.booleans() | st.integers() | st.text(max_size=9)
    borrowed = st.integers(0, len(parts) - 1).map(lambda n: copy.deepcopy(parts[n]))
    small = st.lists(scalars, max_size=2) | st.dictionaries(st.sampled_from(keys), scalars)
    return st.one_of(st.sampled_from(ODD), scalars, borrowed, small)


@fuzzed
@given(st.data())
def test_a_document_with_parts_changed(data):
    documents, keys, _ = corpus()
    document = copy.deepcopy(documents[data.draw(st.integers(0, len(documents) - 1))])
    mutate(data, document["spec"], values(), st.sampled_from(keys + ODD))
    with only(SpecError):
        loads(json.dumps(document), rules=provider_rules)


@fuzzed
@given(st.data())
def test_a_file_with_its_syntax_changed(data):
    content = data.draw(st.sampled_from(FILES)).read_bytes()
    with only(SpecError):
        loads(spliced(data, content, st.sampled_from(SYNTAX) | st.binary(max_size=3)))


@pytest.mark.parametrize(
    "bomb",
    [
        "[" * 5000,
        "- " * 300_000,
        "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(99)),
        "a: &a {b: c}\nd: &d {<<: *d}",
    ],
    ids=["brackets", "dashes", "aliases", "merges"],
)
def test_a_bomb_is_refused(bomb):
    with only(), pytest.raises(SpecError):
        loads(bomb)
