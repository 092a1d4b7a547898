"""The manual's links lead somewhere, and what it names exists."""

import functools
import itertools
import re
from collections import Counter
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from tests.compatibility.surface import commands
from tests.manual.markdown import anchor
from tests.manual.reference import PAGES, ROOT, text_of

MANUAL = [
    *ROOT.glob("*.md"),
    *(
        page
        for top in ("docs", "deploy", "examples", "tests")
        for page in (ROOT / top).rglob("*.md")
    ),
]
SETTING = re.compile(r"BOATYARD_[A-Z_]*[A-Z]\b")
known_commands = functools.cache(commands)


@functools.cache
def tokens_of(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def inline(page, *kinds):
    return [t for each in tokens_of(page) for t in each.children or () if t.type in kinds]


@functools.cache
def anchors_in(page):
    tokens, seen, found = tokens_of(page), Counter(), set()
    for opening, heading in itertools.pairwise(tokens):
        if opening.type == "heading_open":
            name = anchor("".join(each.content for each in heading.children))
            found.add(f"{name}-{seen[name]}" if seen[name] else name)
            seen[name] += 1
    return found


def links_in(page):
    """Those into the repository. CI has no way to the others."""
    for token in inline(page, "link_open", "image"):
        link = urlsplit(token.attrGet("href") or token.attrGet("src"))
        if not link.scheme:
            yield (page.parent / unquote(link.path)).resolve() if link.path else page, link


def broken_links(page):
    return [
        link.geturl()
        for target, link in links_in(page)
        if not target.exists() or (link.fragment and link.fragment not in anchors_in(target))
    ]


def wrong_commands(page):
    shown = [each.content for each in inline(page, "code_inline")]
    shells = ("sh", "console")
    for block in (each for each in tokens_of(page) if each.info in shells):
        lines = block.content.replace("\\\n", " ").splitlines()
        shown += [line for line in lines if block.info == "sh" or line.startswith("$ ")]
    calls = r"(?:^|[$(|;&]\s*|=\S* |sudo )boatyard +((?:'[^']*'|\"[^\"]*\"|[^|;&#<>)])*)"
    return [
        f"boatyard {call.strip()}: {word}"
        for line in shown
        for call in re.findall(calls, line.strip())
        if (word := _unknown_word(re.sub(r"'[^']*'|\"[^\"]*\"", "text", call).split()))
    ]


def _unknown_word(words):
    known = known_commands()["has"]
    for word in (each.strip("[],").partition("=")[0] for each in words):
        is_group = any("has" in part for part in known.values())
        if word == "--":
            break
        if re.match(r"--?[a-z]", word):
            if word not in (*known, "--debug", "--help", "-h"):
                return word
        elif is_group and word.islower():
            if word not in known:
                return word
            known = known[word]["has"]
    return None


def in_manual(find):
    return {str(page.relative_to(ROOT)): found for page in MANUAL if (found := find(page))}


def test_every_link_leads_to_a_file_and_a_heading():
    assert in_manual(broken_links) == {}


def test_every_command_and_option_that_is_shown_exists():
    assert in_manual(wrong_commands) == {}


def test_the_checks_notice_mistakes(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `title`\n[a](#a-title) [b](#other) ![c](gone.png) `boatyard snapshot make x`\n"
        "```sh\nboatyard upgrade x --to 1.34 \\\n  --fast\nA=b boatyard list -o json | jq -r .\n```"
    )
    assert broken_links(page) == ["#other", "gone.png"]
    assert [each.rpartition(" ")[2] for each in wrong_commands(page)] == ["make", "--fast"]


def test_every_page_can_be_reached_from_the_readme():
    reached, ahead = set(), [ROOT / "README.md"]
    while ahead:
        if (page := ahead.pop()) not in reached and page.suffix == ".md":
            reached.add(page)
            ahead += [target for target, _ in links_in(page)]
    assert set((ROOT / "docs").rglob("*.md")) - reached == set()


def test_every_setting_that_the_code_names_is_in_the_manual():
    tops = ("src", "starter", "worker", "workflows", "activities")
    files = [file for top in tops for file in (ROOT / top).rglob("*.py")]
    in_code = {name for file in files for name in SETTING.findall(file.read_text())}
    described = {name for page in MANUAL for name in SETTING.findall(page.read_text())}
    # That one is no setting: it stands for a folder in a machine's stored state.
    assert in_code - described == {"BOATYARD_STORE_PATH"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_reference_says_what_the_code_does(page):
    is_current = page.read_text() == text_of(page)
    assert is_current, f"Run `make reference` to bring {page.name} up to date."
