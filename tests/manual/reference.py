"""Writes docs/reference from the code."""

from pathlib import Path

from tests.manual import api_reference, command_reference, spec_reference

ROOT = Path(__file__).parents[2]
NOTICE = "<!-- `make reference` writes this page from the code. Edit the code. -->"
PAGES = {
    ROOT / "docs/reference/spec.md": spec_reference.blocks,
    ROOT / "docs/reference/commands.md": command_reference.blocks,
    ROOT / "docs/reference/api.md": api_reference.blocks,
}


def text_of(page):
    return "\n\n".join(filter(None, [NOTICE, *PAGES[page]()])) + "\n"


if __name__ == "__main__":
    for each in PAGES:
        each.parent.mkdir(exist_ok=True)
        each.write_text(text_of(each))
