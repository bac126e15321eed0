"""The status page of the real daemon, in Chromium."""

import contextlib
import json
import signal

import pytest
from playwright.sync_api import expect, sync_playwright

from rigs.daemon import Daemon
from rigs.marked_up import ASSET, LABEL, LOCATION, tables
from rigs.processes import program

DESKTOP = {"viewport": {"width": 1280, "height": 900}}
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
PASSWORD = "sesame ü"
COLOURS = """canvas => new Set(new Uint32Array(
    canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer)).size"""

expect.set_options(timeout=60_000)


@contextlib.contextmanager
def visit(browser, daemon, device):
    """The page, which must raise no error or dialog and ask nothing of another origin."""
    origin, mishaps = f"http://127.0.0.1:{daemon.page_port}/", []
    credentials = {"username": "", "password": PASSWORD}
    with browser.new_context(http_credentials=credentials, **device) as context:
        page = context.new_page()
        page.on("pageerror", mishaps.append)
        page.on("dialog", mishaps.append)
        page.on("console", lambda line: "Policy" in line.text and mishaps.append(line.text))
        page.on("request", lambda r: r.url.startswith((origin, "data:")) or mishaps.append(r.url))
        page.goto(origin)
        yield page
    assert not mishaps


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def shows_the_alarm(page):
    row = page.locator("#assets a").first
    expect(row.locator("strong")).to_have_text(ASSET)
    expect(row.locator(".badge")).to_have_text("alarm")
    assert fits(page)
    row.click()
    expect(page.locator("h1")).to_contain_text(ASSET)
    expect(page.locator("#summary")).to_contain_text(LOCATION)
    expect(page.locator("#readings")).to_contain_text(LABEL)
    expect(page.locator("#envelope")).to_contain_text("outer race")
    expect(page.locator("#anomaly .line.first")).to_be_visible()
    expect(page.locator("#regions .bearing rect")).to_have_attribute("width", "160")
    for canvas in ("#spectrogram", "#frame"):
        assert page.locator(canvas).evaluate(COLOURS) > 100
    picture = page.get_by_alt_text("Spectrum and fault lines").first
    picture.scroll_into_view_if_needed()
    expect(picture).to_have_js_property("naturalWidth", 1200)
    assert page.locator("body script, b, img[src=x], a[href^=javascript]").count() == 0
    assert fits(page)


def chooses_a_region_by_touch(page):
    page.get_by_role("button", name="Choose a region").tap()
    page.locator("#viewer").scroll_into_view_if_needed()
    box, screen = page.locator("#viewer").bounding_box(), page.context.new_cdp_session(page)
    for kind, share in (("touchStart", 0.25), ("touchMove", 0.5), ("touchMove", 0.75)):
        point = {"x": box["x"] + share * box["width"], "y": box["y"] + share * box["height"]}
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    expect(page.locator("#choice")).to_have_text("roi = [80, 64, 160, 128]")


def admits_trouble(page, daemon):
    daemon.write("not toml")
    daemon.reload()
    expect(page.locator("#problems")).to_contain_text("config")
    daemon.process.send_signal(signal.SIGSTOP)
    expect(page.get_by_role("alert")).to_contain_text("No contact")
    expect(page.locator(".badge:visible")).to_have_count(0)
    daemon.process.send_signal(signal.SIGCONT)
    expect(page.locator("h1")).to_be_visible()
    expect(page.get_by_role("alert")).to_be_hidden()


@pytest.fixture
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


def test_the_page_on_a_desktop_and_a_phone(tmp_path, browser):
    guarded = f"password = {json.dumps(PASSWORD)}"
    with Daemon(tmp_path, tables(tmp_path, fault_after_s=7), page=guarded) as daemon:
        with visit(browser, daemon, PHONE) as page:
            shows_the_alarm(page)
            chooses_a_region_by_touch(page)
            # Chromium can take a tap so soon after a swipe for the end of a fling.
            page.get_by_role("link", name="All assets").click()
            expect(page.locator("#assets a:visible")).to_have_count(2)
        with visit(browser, daemon, DESKTOP) as page:
            shows_the_alarm(page)
            admits_trouble(page, daemon)
