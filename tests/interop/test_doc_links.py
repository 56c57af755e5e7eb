"""The manual's links lead somewhere, and the README leads to every page."""

from urllib.parse import unquote, urlsplit

import pytest

from tests.bench.locations import REPOSITORY
from tests.interop import manual


def destination(page, link):
    path = unquote(urlsplit(link).path)
    return ((REPOSITORY / page).parent / path).resolve() if path else REPOSITORY / page


def resolves(page, link):
    path, anchor = destination(page, link), urlsplit(link).fragment
    if not (path.exists() and path.is_relative_to(REPOSITORY)):
        return False
    return not anchor or anchor in manual.anchors(path)


@pytest.mark.parametrize("page", manual.PAGES)
def test_relative_links_and_anchors_resolve(page):
    assert [link for link in manual.links(page) if not urlsplit(link).scheme and not resolves(page, link)] == []


def test_the_readme_links_to_every_page():
    linked = {destination("README.md", link) for link in manual.links("README.md")}
    assert set(REPOSITORY.glob("docs/*.md")) - linked == set()
