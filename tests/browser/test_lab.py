"""`bnp lab` in a browser: the token, the contents page, feedback, a reopened lecture, and RISE."""

import urllib.error
import urllib.request

import pytest
from playwright.sync_api import expect

from bnp.building import notebooks
from helpers import course
from tests.lectures import write_lecture


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("lab")


@pytest.fixture(scope="module")
def lab(folder, serving):
    with serving(folder, "lab", "mine") as address:
        yield address


def run_all_cells(page):
    page.wait_for_selector("text=/Python 3.*\\| Idle/")
    page.click(".lm-MenuBar-itemLabel:text-is('Run')")
    page.click(".lm-Menu-itemLabel:text-is('Run All Cells')")


def test_it_opens_at_the_contents_and_needs_its_token(lab, page):
    origin, path, token = lab
    page.goto(origin + path + token)
    expect(page.locator(".jp-Notebook h1").first).to_contain_text("your copy")
    page.locator(".jp-Notebook a:has-text('Start here')").first.click()
    expect(page.locator(".jp-Notebook h1:has-text('Start here')")).to_be_visible()
    with pytest.raises(urllib.error.HTTPError, match="403"):
        urllib.request.urlopen(f"{origin}/api/contents")


def test_a_sheet_gives_feedback(lab, page):
    origin, _, token = lab
    page.goto(f"{origin}/lab/tree/exercises/01_linear_regression.ipynb{token}&reset")
    page.locator(".cm-content:has-text('band_with_more_data = ')").fill(
        'band_with_more_data = "halves"'
    )
    run_all_cells(page)
    feedback = page.locator(".jp-OutputArea-output:has-text('is not right yet')")
    expect(feedback).to_contain_text("A new observation also has noise")


def run_and_save(page, address, path):
    origin, _, token = address
    page.goto(f"{origin}/lab/tree/lectures/{path.name}{token}&reset")
    run_all_cells(page)
    page.wait_for_selector(".widget-image")
    assert page.locator(".jp-OutputArea-output:visible").first.inner_text().startswith("Slope")
    with page.expect_response(lambda r: r.request.method == "PUT" and path.name in r.url):
        page.keyboard.press("ControlOrMeta+s")
    assert course.WIDGET_VIEW in path.read_text("utf-8")


def test_a_lecture_saved_before_a_restart_shows_its_picture_and_comes_back_to_life(
    tmp_path, lab, folder, serving, open_page
):
    yesterday = write_lecture(tmp_path / "mine" / "lectures")
    with serving(tmp_path, "lab", "mine") as address:
        run_and_save(open_page(), address, yesterday)
    (folder / "mine" / "lectures" / "saved.ipynb").write_bytes(yesterday.read_bytes())
    page, (origin, _, token) = open_page(), lab
    page.goto(f"{origin}/lab/tree/lectures/saved.ipynb{token}&reset")
    for _ in range(2):  # the second time, it has a kernel that never made the sliders
        page.wait_for_selector("text=/Python 3.*\\| Idle/")
        expect(page.locator(".jp-RenderedImage img")).to_be_visible()
        expect(page.get_by_text(notebooks.STILL_NOTE)).to_be_visible()
        assert "model not found" not in page.inner_text("body")
        page.reload()
    run_all_cells(page)
    expect(page.locator(".widget-image")).to_be_visible()
    expect(page.get_by_text(notebooks.STILL_NOTE)).to_have_count(0)


def test_a_running_lecture_keeps_its_sliders_in_rise_with_large_labels(lab, folder, page):
    origin, _, token = lab
    path = write_lecture(folder / "mine" / "lectures")
    run_and_save(page, lab, path)
    page.goto(f"{origin}/rise/lectures/{path.name}{token}")
    page.wait_for_selector(".reveal.ready section.present h1")
    slide = page.locator("section.present section.present")
    while "Try it" not in slide.inner_text():
        page.keyboard.press("Space")
    expect(slide.locator(".widget-label").first).to_have_css("font-size", "21px")
    picture = slide.locator("img.widget-image")
    before = picture.get_attribute("src")
    slide.locator(".noUi-base").first.click(position={"x": 5, "y": 1})
    expect(picture).not_to_have_attribute("src", before)
