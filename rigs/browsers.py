"""Debian's own browsers, driven by Playwright."""

import contextlib

from playwright.sync_api import expect, sync_playwright

from rigs.processes import program

BOX = "box.test"
"""Loopback under a name that browsers trust no more than a box on the plant's network."""
PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True}
DESKTOP = {"viewport": {"width": 1280, "height": 900}}

expect.set_options(timeout=60_000)


@contextlib.contextmanager
def launched(name):
    with sync_playwright() as playwright:
        if name == "firefox":  # an unpatched one speaks WebDriver BiDi
            path = program("firefox-esr")
            settings = {"network.dns.localDomains": BOX, "network.proxy.type": 0}
            yield playwright.firefox.launch(
                channel="moz-firefox", executable_path=path, firefox_user_prefs=settings
            )
        else:
            flags = [f"--host-resolver-rules=MAP {BOX} 127.0.0.1", "--no-proxy-server"]
            yield playwright.chromium.launch(executable_path=program("chromium"), args=flags)


@contextlib.contextmanager
def visit(browser, url, device, **options):
    """The page, which must raise no error or dialog and ask nothing of another origin."""
    origin, mishaps = url.partition("#")[0], []

    def logged(line):
        if "Policy" in line.text or line.text.startswith(("ReferenceError", "TypeError: Cannot")):
            mishaps.append(line.text)

    with browser.new_context(**device, **options) as context:
        page = context.new_page()
        page.on("pageerror", lambda it: mishaps.append(it))
        page.on("dialog", lambda it: mishaps.append(it))
        page.on("console", logged)
        own = (origin, "data:", "chrome:")
        page.on("request", lambda it: it.url.startswith(own) or mishaps.append(it.url))
        page.goto(url)
        yield page
    assert not mishaps, mishaps


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def refresh(page):
    """Without waiting for the next poll."""
    page.evaluate("dispatchEvent(new Event('refresh'))")


def operate(page, button, name=None, password=None, *, ticks=(), **texts):
    """Press an action's button, and fill in and send its dialog."""
    page.locator("#actions").get_by_role("button", name=button, exact=True).click()
    dialog = page.get_by_role("dialog")
    for label in ticks:
        dialog.get_by_label(label).check()
    for field, text in (texts | {"who": name, "password": password}).items():
        if text:
            dialog.locator(f"[name={field}]").fill(text)
    dialog.get_by_role("button", name=button).click()
    return dialog
