"""The little Markdown that the reference is made of."""

import re


def anchor(heading):
    """As GitHub makes it."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


def link(heading, text=None):
    return f"[{text or heading}](#{anchor(heading)})"


def prose(text):
    """On one line. Outside of code, `<` would open a tag."""
    pieces = " ".join((text or "").split()).split("`")
    pieces[::2] = [piece.replace("<", r"\<") for piece in pieces[::2]]
    return "`".join(pieces)


def table(header, rows):
    if not (rows := list(rows)):
        return ""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines
    )
