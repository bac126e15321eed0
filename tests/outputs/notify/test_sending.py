"""Real Apprise against servers on loopback."""

import asyncio
import contextlib
import io
import sys
import threading

import psutil
import pytest
from PIL import Image
from pydantic import SecretStr

from monitor.config.notify import Notify
from monitor.outputs.notify import sender
from monitor.outputs.notify.child import answer
from monitor.outputs.notify.wire import Message
from rigs.processes import free_port
from rigs.receivers import SECRET, MailServer, Webhook

HELLO = Message("Title", "Body", "info")
MARKED_UP = "<b>a</b> [b](c) *d* @all"


@pytest.fixture
def pictured(tmp_path):
    Image.new("RGB", (40, 10)).save(tmp_path / "a.png")
    Image.new("RGB", (20, 30)).save(tmp_path / "b.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "a.png").read_bytes()[:45])
    paths = tuple(str(tmp_path / f"{it}.png") for it in ("a", "gone", "cut", "b"))
    return Message("Pumpe Süd 泵", "Body", "failure", paths)


@pytest.mark.parametrize("kind", [Webhook, MailServer])
def test_the_pictures_that_can_be_read_arrive_as_one(kind, pictured):
    with kind() as receiver:
        assert answer(receiver.url, pictured).done
    (message,) = receiver.messages
    assert message.title == pictured.title
    assert [Image.open(io.BytesIO(it)).size for it in message.pictures] == [(40, 40)]


def test_bytes_that_are_no_text_do_not_stop_a_mail():
    with MailServer() as mail:
        assert answer(mail.url, Message("Title", "caf\udce9.wav", "info")).done
    assert mail.messages[0].body.strip() == "caf?.wav"


def test_the_words_arrive_where_the_picture_is_refused(pictured):
    with Webhook(lambda message: 413 if message.pictures else 200) as hook:
        assert answer(hook.url, pictured).done
    assert hook.titles() == [pictured.title]


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("json://{}", MARKED_UP),
        ("json://{}?format=html", "&lt;b&gt;a&lt;/b&gt;"),
        ("json://{}?format=markdown", "\\<b\\>a\\</b\\> \\[b\\]\\(c\\) \\*d\\* @\u200ball"),
        ("mmost://{}/token", "\\<b\\>a\\</b\\> \\[b\\]\\(c\\) \\*d\\* @\u200ball"),
    ],
)
def test_users_text_stays_text(url, expected):
    with Webhook() as hook:
        message = Message(MARKED_UP, MARKED_UP, "info")
        assert answer(url.format(f"127.0.0.1:{hook.port}"), message).done
    (got,) = hook.messages
    assert got.body.count(expected) == (1 if got.title else 2)
    assert bool(got.title) == ("\\" not in expected)


@pytest.mark.parametrize(("status", "refused"), [(401, False), (400, True), (503, False)])
def test_an_http_failure_is_named_without_the_url_even_if_optional(status, refused):
    with Webhook(lambda _: status) as hook:
        reply = answer(f"{hook.url}?optional=yes", HELLO)
    assert (reply.done, reply.refused) == (False, refused)
    assert f"HTTP {status}" in reply.problem
    assert SECRET not in reply.problem


def test_other_failures_are_named_without_the_url():
    with Webhook() as hook, MailServer() as mail:
        for url, cause in {
            f"json://127.0.0.1:{free_port()}/{SECRET}": "refuses the connection",
            f"mailto://127.0.0.1:{free_port()}?from={SECRET}@a.test": "refuses the connection",
            hook.url.replace("json:", "jsons:"): "TLS failed",
            mail.url.replace("crew@", "nobody@"): "refuses a recipient",
            f"{mail.url}&mode=starttls": "does not offer the TLS",
            f"https://127.0.0.1/{SECRET}": "A plain webhook is json://",
        }.items():
            reply = answer(url, HELLO)
            assert not reply.done
            assert cause in reply.problem
            assert SECRET not in reply.problem


def test_one_wrong_address_is_reported_and_does_not_flood_the_others():
    with MailServer() as mail:
        reply = answer(f"{mail.url},nobody@plant.test", HELLO)
    assert (reply.done, mail.titles()) == (True, ["Title"])
    assert "Not every recipient" in reply.problem


def test_a_send_that_hangs_is_ended_with_its_process_and_the_url_is_no_argument(monkeypatch):
    before, released = set(psutil.Process().children()), threading.Event()

    async def main(url):
        async with contextlib.aclosing(sender.Sender(SecretStr(url))) as it:
            assert (await it.send(None)).service == "JSON"
            (child,) = set(psutil.Process().children()) - before
            assert SECRET not in f"{child.cmdline()} {child.environ()}"
            monkeypatch.setattr(sender, "DEADLINE_S", 0.2)
            assert "did not finish" in (await it.send(HELLO)).problem
            assert not child.is_running()

    with Webhook(lambda _: released.wait(60) and 500) as hook:
        asyncio.run(main(hook.url))
        released.set()


def test_probe_names_a_missing_file_two_urls_and_a_missing_extra(tmp_path, monkeypatch):
    def problem():
        works, text = asyncio.run(sender.probe(Notify(url_file=tmp_path / "url")))
        assert not works
        assert SECRET not in text
        return text

    assert "cannot be read" in problem()
    (tmp_path / "url").write_text(f"json://127.0.0.1/{SECRET}\njson://127.0.0.1/b\n")
    assert "one URL" in problem()
    monkeypatch.setitem(sys.modules, "apprise", None)
    assert "--extras notify" in problem()


def test_a_url_file_from_notepad_is_read(tmp_path):
    (tmp_path / "url").write_bytes(b"\xef\xbb\xbf json://127.0.0.1/a \r\n\r\n")
    assert Notify(url_file=tmp_path / "url").read_url().get_secret_value() == "json://127.0.0.1/a"
