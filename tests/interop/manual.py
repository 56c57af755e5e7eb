"""The manual's pages, and the fenced blocks, links and headings in them."""

import re
import textwrap
from collections import Counter
from dataclasses import dataclass

from tests.bench.locations import REPOSITORY

# tests/browser/docs.test.mjs has the same list.
PAGES = sorted(
    path.relative_to(REPOSITORY).as_posix()
    for pattern in ("README.md", "docs/*.md", "examples/**/README.md")
    for path in REPOSITORY.glob(pattern)
)
FENCE = re.compile(r"(?ms)^ *(?P<fence>`{3,}|~{3,})(?P<kind>[^\n`]*)\n(?P<text>.*?)^ *(?P=fence)$")
CODE_SPAN = re.compile(r"(?s)(`+).+?(?<!`)\1(?!`)")
FILE_INTRODUCTION = re.compile(r"\bthis\s+in\s+`(\S+)`:\s+\Z")


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    kind: str
    text: str
    # Where the reader is told to save it, by a sentence that ends "this in `path`:".
    file: str | None

    def __str__(self):
        return f"{self.page}:{self.line}"


def source(page):
    return (REPOSITORY / page).read_text(encoding="utf-8")


def blocks(page):
    markdown = source(page)
    for found in FENCE.finditer(markdown):
        before = markdown[: found.start()]
        named = FILE_INTRODUCTION.search(before)
        text = textwrap.dedent(found["text"])
        yield Block(page, before.count("\n") + 1, found["kind"].strip(), text, named and named[1])


def prose(page):
    return FENCE.sub("", source(page))


def links(page):
    return re.findall(r"\]\(([^)\s]+)", CODE_SPAN.sub("", prose(page)))


def anchors(page):
    """As GitHub makes them from headings."""
    seen = Counter()
    for heading in re.findall(r"(?m)^#+ (.*)$", prose(page)):
        words = re.sub(r"\]\([^)]*\)", "", heading)
        anchor = re.sub(r"[^\w -]", "", words.lower()).replace(" ", "-")
        yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
        seen[anchor] += 1
