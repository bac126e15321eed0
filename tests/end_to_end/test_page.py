"""The status page of the real daemon."""

import json
import signal

from playwright.sync_api import expect

from rigs.browsers import DESKTOP, PHONE, fits, launched, operate, visit
from rigs.daemon import Daemon
from rigs.marked_up import ASSET, LABEL, LOCATION, NAMES, NOTE, tables

CREDENTIALS = {"username": "", "password": "sesame ü"}
COLOURS = """canvas => new Set(new Uint32Array(
    canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer)).size"""


def shows_the_alarm(page):
    row = page.locator("#assets a").first
    expect(row.locator("strong")).to_have_text(ASSET)
    expect(row.locator(".badge")).to_contain_text("alarm")
    assert fits(page)
    row.click()
    expect(page.locator("h1")).to_contain_text(ASSET)
    expect(page.locator("#summary")).to_contain_text(LOCATION)
    expect(page.locator("#readings")).to_contain_text(LABEL)
    expect(page.locator("#envelope")).to_contain_text("outer race")
    expect(page.locator("#main-charts .line").first).to_be_attached()
    expect(page.locator("#viewer .bearing rect")).to_have_attribute("width", "160")
    for panel in ("#sound", "#heat"):
        expect(page.locator(f"{panel} .then figcaption")).to_contain_text("Healthy, ")
        assert min(page.locator(f"{panel} canvas").evaluate_all(f"all => all.map({COLOURS})")) > 100
    alert = page.locator("article:has(details)").last
    alert.get_by_text("Evidence").click()
    picture = alert.get_by_alt_text("Spectrum and fault lines")
    picture.scroll_into_view_if_needed()
    expect(picture).not_to_have_js_property("naturalWidth", 0)
    assert fits(page)


def chooses_a_region_by_touch(page):
    page.get_by_role("button", name="Choose a region").tap()
    box, screen = page.locator("#viewer").bounding_box(), page.context.new_cdp_session(page)
    for kind, share in (("touchStart", 0.25), ("touchMove", 0.5), ("touchMove", 0.75)):
        point = {"x": box["x"] + share * box["width"], "y": box["y"] + share * box["height"]}
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    expect(page.locator("#choice")).to_have_text("roi = [80, 64, 160, 128]")


def two_people_act(phone, desktop, daemon):
    ann, bob = (f"{name} (page)" for name in NAMES)
    operate(phone, "Acknowledge", NAMES[0], "operator", note=NOTE)
    expect(desktop.locator("#timeline")).to_contain_text(f"by {ann}{NOTE}")
    operate(desktop, "Mute", NAMES[1], "operator")
    expect(phone.locator("#summary")).to_contain_text("muted until")
    expect(operate(phone, "Unmute")).to_be_hidden()
    dialog = operate(desktop, "Log work", ticks=["Replaced"], found="???", note=NOTE)
    expect(dialog.get_by_role("alert")).to_contain_text("needs a letter")
    dialog.get_by_label("What did you find?").fill(LABEL)
    dialog.get_by_role("button", name="Log work").click()
    expect(phone.locator("#timeline")).to_contain_text(f"by {bob} · found: {LABEL}{NOTE}")
    expect(phone.locator(".event.work").first).to_be_attached()
    status = json.loads(daemon.cli("status", "--json", check=False).stdout)["assets"][ASSET]
    assert (status["last_command"]["who"], status["muted_until_wall_s"]) == (bob, None)
    for page in (phone, desktop):
        assert page.locator("body script, b, img[src=x], a[href^=javascript]").count() == 0
        assert fits(page)


def admits_trouble(page, daemon):
    daemon.write("not toml")
    daemon.reload()
    expect(page.locator("#problems")).to_contain_text("config")
    daemon.process.send_signal(signal.SIGSTOP)
    expect(page.get_by_role("alert")).to_contain_text("No contact")
    expect(page.locator(".live .badge:visible")).to_have_count(0)
    daemon.process.send_signal(signal.SIGCONT)
    expect(page.locator("h1")).to_be_visible()
    expect(page.get_by_role("alert")).to_be_hidden()


def test_the_page_on_a_desktop_and_a_phone(tmp_path):
    (tmp_path / "operator-password").write_text("operator\n")
    table = 'password = "sesame ü"\noperator_password_file = "operator-password"'
    with (
        Daemon(tmp_path, tables(tmp_path, fault_after_s=9), page=table) as daemon,
        launched("chromium") as browser,
    ):
        url, mobile = f"http://127.0.0.1:{daemon.page_port}/", PHONE | {"is_mobile": True}
        with (
            visit(browser, url, mobile, http_credentials=CREDENTIALS) as phone,
            visit(browser, url, DESKTOP, http_credentials=CREDENTIALS) as desktop,
        ):
            shows_the_alarm(phone)
            shows_the_alarm(desktop)
            two_people_act(phone, desktop, daemon)
            chooses_a_region_by_touch(phone)
            admits_trouble(desktop, daemon)
