"""The page over a prepared plant, in two browsers, on a phone and on a desktop."""

import re
from dataclasses import replace
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from monitor.alarms.records import NO_DATA
from rigs.browsers import BOX, DESKTOP, PHONE, fits, launched, operate, refresh, visit
from rigs.marked_up import ASSET, NAMES, NOTE
from rigs.served_page import BLIND, HOT, OUTER_RACE, WORN, ServedPage, verdict

PASSWORDS = 'password = "sesame ü"\noperator_password_file = "operator-password"'
FORM = """<form method="post" action="{}api/action" enctype="text/plain">
    <input name='{{"command": "mute", "asset": "pump 7", "note": "' value='"}}'><button>Go</button>
</form>"""
BRIGHTNESS = """(canvas, [x, y]) => canvas.getContext("2d")
    .getImageData(x, y, 1, 1).data.slice(0, 3).reduce((sum, part) => sum + part)"""
OVERPRINTS = """chart => {
    const labels = [...chart.querySelectorAll("text")].map((text) => {
        const { x, y, width } = text.getBBox(), { e, f } = text.getCTM();
        return { x: x + e, y: y + f, width, words: text.textContent };
    });
    const cross = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && Math.abs(a.y - b.y) < 10;
    return labels.filter((a) => labels.some((b) => a !== b && cross(a, b))).map((a) => a.words);
}"""


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request):
    with launched(request.param) as browser:
        yield browser


@pytest.mark.parametrize("device", [PHONE, DESKTOP], ids=["390", "1280"])
def test_a_round_of_the_plant(tmp_path, browser, device, in_berlin):
    """One visit for all steps, since opening a page costs more than any of them."""
    (tmp_path / "operator-password").write_text("operator")
    with (
        ServedPage(tmp_path, 64, days=240) as site,
        visit(browser, site.url, device, timezone_id="Asia/Tokyo") as page,
    ):
        the_list_says_where_to_go_and_why(page, site)
        the_list_keeps_the_place_but_shows_no_old_ok(page, site)
        a_dead_camera_and_a_missing_asset_are_named(page, site)
        an_asset_opens_with_what_to_do(page, in_berlin)
        each_chart_can_be_read_alone(page)
        healthy_stands_beside_now(page)
        a_clip_plays_on_and_a_failed_one_recovers(page, site)
        a_flood_of_alerts_hides_no_finding(page, site)
        a_chosen_region_stays(page)
        two_people_act(page, site)


def the_list_says_where_to_go_and_why(page, site):
    rows, search = page.locator("#assets a"), page.get_by_role("searchbox")
    expect(rows).to_have_count(64)
    expect(rows.first).to_contain_text(re.compile(f"{HOT}.*urgent.*102 °C.*Go to the machine now"))
    expect(rows.first).to_be_in_viewport(ratio=1)
    expect(rows.nth(3)).to_contain_text(re.compile(f"{WORN}.*{OUTER_RACE}.*acknowledged by Ola"))
    expect(rows.nth(4)).to_contain_text(re.compile(f"{BLIND}partly blind.*camera has failed"))
    expect(page.locator("#counts")).to_contain_text("1 partly blind1 watch56 ok")
    assert fits(page)
    for words, name in ("failed", BLIND), ("Outer", WORN), ("cellar 泵", "泵 3"):
        search.fill(words)
        expect(rows.locator("strong")).to_have_text([name])
    search.fill("")


def the_list_keeps_the_place_but_shows_no_old_ok(page, site):
    def shows_nothing_and_comes_back(away, back):
        away()
        expect(page.locator(".badge:visible")).to_have_count(0)
        back()
        expect(row).to_be_focused()
        assert page.evaluate("scrollY") == place

    def tab(hidden):
        page.evaluate(
            """hidden => {
                Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
                document.dispatchEvent(new Event("visibilitychange"));
            }""",
            hidden,
        )

    def unplug():
        site.call(site.output.stop)
        refresh(page)
        expect(page.locator("#lost")).to_contain_text("No contact")

    row = page.get_by_role("link", name="dryer 54")
    row.focus()
    place = page.evaluate("scrollY")
    assert place > 200
    shows_nothing_and_comes_back(lambda: tab(True), lambda: tab(False))
    shows_nothing_and_comes_back(unplug, lambda: site.call(site.output.start) or refresh(page))
    site.set_status("dryer 54", verdict(reason="It has been looked at."))
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_be_focused()
    assert page.evaluate("scrollY") == 0
    page.evaluate("history.back()")
    expect(row).to_be_focused()
    assert page.evaluate("scrollY") == place


def go(page, name):
    page.evaluate("hash => location.hash = hash", f"asset={quote(name)}")


def a_dead_camera_and_a_missing_asset_are_named(page, site):
    go(page, BLIND)
    expect(page.locator("#heat .now")).to_contain_text("has failed: no frame has arrived")
    expect(page.locator("#summary [data-look=ok]")).to_have_count(0)
    site.set_status(BLIND, verdict("unknown", sensors={"acoustic": NO_DATA, "thermal": NO_DATA}))
    refresh(page)
    expect(page.locator("#sound .now")).to_contain_text("Microphone is starting.")
    go(page, ASSET)
    expect(page.locator("#missing")).to_contain_text(f"no asset named “{ASSET}”")
    expect(page.locator("#detail")).to_be_hidden()


def an_asset_opens_with_what_to_do(page, zone):
    go(page, WORN)
    summary = page.locator("#summary")
    expect(summary.get_by_text("Inspect it today")).to_be_in_viewport(ratio=1)
    expect(summary.get_by_text(OUTER_RACE)).to_be_in_viewport(ratio=1)
    expect(summary.locator("code")).to_have_text("baseline reset")
    expect(summary.get_by_role("link")).to_have_attribute("href", "https://plant.example/1")
    expect(summary.locator("[data-look=ok]")).to_have_count(0)
    expect(page.locator("#actions")).to_be_hidden()
    expect(page.locator("article").first).to_contain_text(
        re.compile("acknowledged.*by OlaThe spare comes on Friday")
    )
    expect(page.locator(".loading")).to_have_count(0)
    text = page.locator("body").inner_text()
    assert set(re.findall(r"\d\d:\d\d (\w+)", text)) <= {"CET", "CEST"}
    assert zone in text
    assert not re.search("`|undefined|null|NaN|https", text)
    assert fits(page)


def each_chart_can_be_read_alone(page):
    page.get_by_role("button", name="Year").click()
    rise, heat = (page.locator(f'[data-chart$="{it}"]') for it in ("rise_db", "hot_spot_c"))
    expect(rise.locator(".event.work")).to_have_count(2)
    expect(rise.locator(".event.alert")).to_have_count(5)
    expect(rise.locator(".state[data-look=urgent]")).to_have_count(1)
    expect(rise).to_contain_text("repair 12 dB")
    expect(heat.locator("text.limit")).to_have_text(["plan 80 °C", "urgent 95 °C"])
    rise.locator("svg").click(position={"x": rise.bounding_box()["width"] - 5, "y": 90})
    expect(rise.locator("output")).to_contain_text(re.compile(r"Rise 1[34]\.\d dB\s3 repair"))
    page.get_by_text("All measurements").click()
    expect(page.locator('[data-chart$="level_db_spl"] figcaption')).to_contain_text("dB SPL")
    expect(page.locator("#spectrum h2")).to_contain_text("dBFS")
    expect(page.locator("#envelope .found")).to_have_text("outer race 106 Hz, 6205")
    expect(page.locator("#sound .now")).to_contain_text(re.compile("10 kHz.*8 s"))
    expect(page.locator("#sound .scale")).to_have_text(re.compile(".90 dBFS.45 dBFS"))
    assert page.locator(".chart").evaluate_all(f"all => all.flatMap({OVERPRINTS})") == []
    assert fits(page)


def healthy_stands_beside_now(page):
    then, now = (page.locator(f"#heat .{side}") for side in ("then", "now"))

    def glow(figure):
        return figure.locator("canvas").evaluate(BRIGHTNESS, [160, 128])

    expect(then.locator("figcaption")).to_contain_text("Healthy")
    expect(now.locator(".spot")).to_be_attached()
    expect(page.locator("#heat .scale")).to_contain_text("60 °C")
    healthy = glow(then)
    assert healthy + 150 < glow(now)
    page.get_by_label("The earlier frame").select_option(index=0)
    expect(then.locator("figcaption")).not_to_contain_text("Healthy")
    assert healthy < glow(then) < glow(now)


def plays(audio):
    """Muted, since the machine may have no loudspeaker."""
    audio.evaluate("it => { it.muted = it.loop = true; it.play().catch(() => {}) }")


def a_clip_plays_on_and_a_failed_one_recovers(page, site):
    for side in ("then", "now"):
        plays(audio := page.get_by_label(f"The sound {side}"))
        expect(audio).to_have_js_property("duration", 8)
    page.get_by_text("Evidence", exact=True).click()
    expect(page.get_by_alt_text("Thermal frame")).to_be_attached()
    audio, evidence = page.get_by_label("The sound at this alert"), site.folder / "state/evidence"
    (clip,) = (it.with_name("listen.wav") for it in evidence.glob("*/audio.wav"))
    clip.rename(away := clip.with_name("away"))
    plays(audio)
    expect(again := page.get_by_role("button", name="Try again")).to_be_visible()
    away.rename(clip)
    again.click()
    expect(audio).to_have_js_property("duration", 8)
    site.alert(WORN, "It has grown again.", kind="worsening")
    refresh(page)
    expect(page.locator("article").first).to_contain_text("It has grown again.")
    expect(audio).to_have_js_property("paused", False)


def a_flood_of_alerts_hides_no_finding(page, site):
    for index in range(201):
        site.alert(HOT, "Another machine's.")
        if index < 20:
            site.alert(WORN, "The thermal camera has failed.", kind="sensor")
    refresh(page)
    timeline = page.locator("#timeline")
    expect(timeline.locator("article")).to_have_count(5 + 3)
    expect(timeline).to_contain_text(OUTER_RACE)
    page.get_by_role("button", name="Show older").click()
    expect(timeline).to_contain_text(re.compile("replaced.*by kim · found: inner raceOrder 4711"))


def a_chosen_region_stays(page):
    upright = page.viewport_size
    page.set_viewport_size({"width": 800, "height": 390})
    choose, viewer = page.get_by_role("button", name="Choose a region"), page.locator("#viewer")
    choose.click()
    expect(viewer).to_be_in_viewport(ratio=1)
    box = viewer.bounding_box()
    for share, act in (0.25, page.mouse.down), (0.75, page.mouse.up):
        page.mouse.move(box["x"] + share * box["width"], box["y"] + share * box["height"])
        act()
    choose.click()
    numbers = re.findall(r"\d+", page.locator("#choice").inner_text())
    assert list(map(int, numbers)) == pytest.approx([80, 64, 160, 128], abs=2)
    page.set_viewport_size(upright)


def two_people_act(page, site):
    site.reload('operator_password_file = "operator-password"')
    site.set_status(WORN, replace(site.assets[WORN].status, acknowledged_by=None))
    refresh(page)
    dialog = operate(page, "Acknowledge", NAMES[0], "guess", note=NOTE)
    expect(dialog.get_by_role("alert")).to_contain_text("not the operators' password")
    dialog.get_by_label("password").fill("operator")
    page.keyboard.press("Enter")
    expect(page.locator("#operator")).to_contain_text(NAMES[0])
    site.refusal = "It has no recent data. Run `baseline reset`."
    operate(page, "Accept as normal", ticks=["named fault"])
    expect(dialog.get_by_role("alert").locator("code")).to_have_text("baseline reset")
    assert fits(page)
    site.refusal = None
    dialog.get_by_role("button", name="Cancel").click()
    page.get_by_role("button", name="Sign out").click()
    expect(page.locator("#operator")).to_be_hidden()
    operate(page, "Log work", NAMES[1], "operator", ticks=["Replaced"], found="outer race")
    expect(dialog).to_be_hidden()
    (first, ack), (second, log) = site.requests
    assert [first, second] == [f"{name} (page)" for name in NAMES]
    assert (ack["command"], ack["asset"], ack["note"]) == ("ack", WORN, NOTE)
    assert (log["work"], log["found"], log["note"]) == ("replaced", "outer race", None)
    site.act(WORN, second, "log replaced", note=NOTE, found=NOTE)
    refresh(page)
    expect(page.locator("article").first).to_contain_text(f"{second} · found: {NOTE}{NOTE}")
    expect(page.locator("body script, b, img[src=x]")).to_have_count(0)


def test_a_new_password_is_asked_for_and_another_site_can_do_nothing(tmp_path, browser):
    (tmp_path / "operator-password").write_text("operator")
    credentials = {"username": "anyone", "password": "sesame ü"}
    with (
        ServedPage(tmp_path, 1, page=PASSWORDS) as site,
        visit(
            browser, url := f"http://{BOX}:{site.port}/", PHONE, http_credentials=credentials
        ) as page,
    ):
        assert not page.evaluate("isSecureContext")
        operate(page, "Mute", NAMES[0], "operator")
        expect(page.get_by_role("dialog")).to_be_hidden()
        assert [it["duration_s"] for _, it in site.requests] == [3600]
        foreign = page.context.new_page()
        foreign.set_content(FORM.format(url))
        foreign.get_by_role("button").click()
        expect(foreign.locator("body")).to_contain_text("Only the page itself")
        foreign.close()
        assert len(site.requests) == 1
        site.reload('password = "another"')
        refresh(page)
        expect(page.get_by_role("button", name="Sign in again")).to_be_visible()
        expect(page.locator("#lost")).not_to_contain_text("No contact")
        expect(page.locator("#summary")).to_be_hidden()
