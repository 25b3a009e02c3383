"""The built site, opened from disk with no network."""

import subprocess
import sys

import pytest
from lab import LESSONS, PATIENCE, ROOT

import nnlab


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("build") / "site"
    subprocess.run([sys.executable, ROOT / "docs" / "build_site.py", folder], check=True)
    return folder.as_uri()


@pytest.fixture
def page(browser):
    """A page with no network, which fails its test if it asks for anything that is not on disk."""
    unmet = []
    with browser.new_context(offline=True) as context:
        context.set_default_timeout(PATIENCE * 1000)
        context.on("request", lambda r: r.url.startswith(("file:", "data:", "blob:")) or unmet.append(r.url))
        yield context.new_page()
    assert unmet == []


def test_search_leads_from_the_front_page_to_a_lesson(site, page):
    page.goto(f"{site}/index.html")
    page.get_by_role("button", name="Search").first.click()
    page.get_by_role("searchbox").fill("softmax temperature")
    page.keyboard.press("Enter")
    page.locator("#search-results a[href*='03_softmax']").first.click()
    page.wait_for_url("**/notebooks/03_softmax.html*")
    assert "softmax" in page.locator("article h1").inner_text().lower()


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_lesson_has_its_maths_and_pictures(site, page, path):
    page.goto(f"{site}/notebooks/{path.stem}.html")
    page.evaluate("window.MathJax?.startup.promise.then(() => {})")
    article = page.locator("article")
    assert article.locator(".math:not(:has(svg)), [data-mml-node=merror], [fill=red]").count() == 0
    pictures = article.locator("img").evaluate_all("all => all.map(img => [img.alt, img.naturalWidth])")
    for alt, width in pictures:
        assert width > 0
        assert " " in alt, "alt text is a description, not a file name"
    if path.stem == "06_batch_norm_axes":
        assert pictures
        assert article.locator(".math svg").first.is_visible()
        explorer = article.locator(".cell", has_text="explorers.batch_norm_axes(").first
        assert explorer.locator(".cell_output").locator("table, img").first.is_visible()


def test_api_page_has_every_public_name(site, page):
    page.goto(f"{site}/docs/api.html")
    documented = page.locator("dt[id] .sig-name, section[id] > h2, section[id] > h3").all_text_contents()
    assert set(nnlab.__all__) - {name.rstrip("#").removeprefix("nnlab.") for name in documented} == set()
