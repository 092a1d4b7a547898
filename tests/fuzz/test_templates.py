"""Templates that the grammar allows, and the same with their text damaged."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from boatyard.decide.templating import TemplateError, check, evaluate, keys_read, render
from boatyard.decide.templating.functions import FUNCTIONS
from tests.fuzz.fuzzing import fuzzed, only, spliced

CONTEXT = {"n": 3, "text": "a,b", "list": [1, "a", None, [2.5]], "map": {"a": {"b": 1}}}
TEXTS = ["", "a", "%v", "%999d", "%c", "%.999f", "1.2.3", ">=1.2 <2", "^", "9" * 5000, "[[1]]"]
TEXTS += ["1e999", "NaN", "²", "\\xff", "\\U0010ffff", "\\ud800", "0x1p9999", "=", "[" * 2000]
ATOMS = {
    "str": [".text", "$s", *(f'"{text}"' for text in TEXTS)],
    "int": [".n", "0", "1", "-1", "999999", "9223372036854775807", "-9223372036854775808"],
    "bool": ["true", "false"],
    "list": ["$.list", "$l", "(list)"],
    "map": ["$.map", "$", "$m", "(dict)"],
}
ATOMS["any"] = [*(each for some in ATOMS.values() for each in some), "nil", "1e308", "-0.5", "'a'"]
PROLOGUE = '${ $s := "x" }${ $l := list 1 }${ $m := dict "a" 1 }'
PIECES = [
    *[
        "${",
        "}",
        "(",
        ")",
        "|",
        '"',
        "`",
        "\\",
        "$",
        ".",
        ":=",
        ",",
        "/*",
        "*/",
        "-",
        "0x",
        "1e",
        "1_",
        "0o8",
        "'",
        "end",
        "else",
    ],
    "",
    "\ud800",
]


def call(draw, depth):
    name, words = draw(st.sampled_from(sorted(FUNCTIONS))), []
    for kind in FUNCTIONS[name].takes.split():
        count = draw(st.integers(0, 2 if "*" in kind else 1)) if kind[-1] in "?*" else 1
        words += [term(draw, kind.rstrip("?*"), depth - 1) for _ in range(count)]
    return " ".join([name, *words])


def term(draw, kind, depth):
    if depth > 0 and draw(st.integers(0, 1 if kind == "any" else 5)) == 1:
        return f"({call(draw, depth)})"
    return draw(st.sampled_from(ATOMS[kind]))


def statement(draw, depth):
    form = draw(st.sampled_from(["", "", "", "$s = ", "$l = ", "$m = ", "if", "with", "range"]))
    if not form.isalpha() or not depth:
        return f"${{ {'' if form.isalpha() else form}{call(draw, 3)} }}"
    head = term(draw, draw(st.sampled_from(["int", "list", "map"])), 2)
    return f"${{ {form} {head} }}{statements(draw, depth - 1)}${{ else }}-${{ end }}"


def statements(draw, depth):
    return "".join(statement(draw, depth) for _ in range(draw(st.integers(1, 2))))


@fuzzed
@given(st.data())
def test_a_sound_template(data):
    text = PROLOGUE + statements(data.draw, 2)
    with only(TemplateError):
        keys_read(text, "map")
        assert render(text, CONTEXT).encode() is not None


@fuzzed
@given(st.data())
def test_a_damaged_template(data):
    text = spliced(data, statements(data.draw, 2), st.sampled_from(PIECES))
    with only(TemplateError):
        check(text)
        evaluate(text, CONTEXT)


@pytest.mark.parametrize(
    "bomb",
    [
        "${ range 9223372036854775807 }${ end }",
        "${ range 99 }${ $s = print $s $s }${ end }",
        "${ range 60 }${ $l = list $l $l }${ end }${ $l }",
        '${ $_ := set $m "a" $m }${ toYaml $m }',
        "${ " + "(" * 20_000 + " }",
    ],
    ids=["loop", "text", "tree", "cycle", "nesting"],
)
def test_a_bomb_is_refused(bomb):
    with only(), pytest.raises(TemplateError):
        render(PROLOGUE + bomb, CONTEXT)
