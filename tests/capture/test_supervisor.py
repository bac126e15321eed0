import logging
import os
import signal
import sys
import time

import psutil
import pytest

from monitor.capture import supervisor
from monitor.capture.supervisor import Outage
from monitor.contract import AudioBlock, Frame, Gap
from rigs.processes import running, wait_for
from rigs.scripted import ROOT, Scripted, ScriptedRecording
from rigs.streams import collect, is_alive


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", ROOT)
    monkeypatch.setattr(supervisor, "SILENCE_S", 1.5)
    monkeypatch.setattr(supervisor, "MAX_RETRY_S", 0.05)


def test_hung_driver_is_killed_and_reopened():
    items = collect(Scripted(script="yield sound(); hang()"), lambda items: len(items) == 3)
    assert [type(item) for item in items] == [AudioBlock, Outage, AudioBlock]
    assert "No data" in items[1].reason


def test_only_spoiled_frames_are_an_outage():
    script = "yield picture()\n while True: yield Gap('lost packets'); time.sleep(0.01)"
    items = collect(Scripted(script=script))
    assert "lost packets" in items[-1].reason
    assert Gap("lost packets") in items


def test_device_slower_than_the_deadline_opens_in_the_end(monkeypatch):
    monkeypatch.setattr(supervisor, "OPEN_S", 0.25)
    source = Scripted(script="time.sleep(0.8); yield sound(); hang()")
    items = collect(source, lambda items: len(items) == 2)
    assert "does not answer" in items[0].reason
    assert isinstance(items[1], AudioBlock)


def test_repeated_failure_is_told_once_and_without_password(tmp_path, caplog, capfd):
    count = tmp_path / "count"
    count.touch()
    script = (
        f"os.write(1, b'hunter2'); os.write(2, b'hunter2'); open({str(count)!r}, 'a').write('x');"
        "raise OSError('rtsp://me:hunter2@127.0.0.1/a')"
    )
    with caplog.at_level(logging.DEBUG):
        (outage,) = collect(Scripted(script=script), lambda _: len(count.read_text()) >= 3)
    assert "OSError: rtsp://***@127.0.0.1/a" in outage.reason
    assert caplog.text.count("OSError") == 1
    assert "hunter2" not in caplog.text + "".join(capfd.readouterr())


@pytest.mark.parametrize(
    ("script", "reason"),
    [("os.kill(os.getpid(), 9)", "died (Killed)"), ("yield 3", "of type int")],
)
def test_crash_or_mistake_is_named(script, reason):
    assert reason in collect(Scripted(script=script))[0].reason


def test_recording_is_paced_past_the_deadline_and_stays_ended():
    source = ScriptedRecording(script="yield picture(); yield Frame(picture().pixels, None, 2.5)")
    started = time.monotonic()
    items = collect(source)
    assert time.monotonic() - started > 2.5
    assert [type(item) for item in items] == [Frame, Frame, Outage]
    assert items[-1].final


def test_live_frames_are_thinned_to_the_period():
    script = "for index in range(100): yield picture(index); time.sleep(0.005)"
    frames = collect(Scripted(script=script), period_s=0.25)[:-1]
    assert 2 <= len(frames) < 50


def test_child_is_lean_and_ignores_the_working_directory(tmp_path, monkeypatch):
    (tmp_path / "numpy.py").write_text("raise SystemExit('shadowed')")
    monkeypatch.chdir(tmp_path)
    heavy = {"asyncio", "pydantic", "typer", "scipy", "cv2", "logging", "numpy"}
    (outage,) = collect(Scripted(script=f"raise SourceError({heavy} & set(sys.modules))"))
    assert outage.reason == "{'numpy'}"


def test_signals_to_the_whole_unit_are_no_outage():
    script = "for n in (1, 2, 15): os.kill(os.getpid(), n); yield sound()"
    assert [type(item) for item in collect(Scripted(script=script))][:3] == [AudioBlock] * 3


def test_stopped_child_and_its_own_child_die_with_a_killed_host(tmp_path):
    ready = tmp_path / "ready"
    script = f"subprocess.Popen(['sleep', '100']); Path({str(ready)!r}).touch(); hang()"
    host = (
        "import asyncio; from monitor.capture.supervisor import *; from monitor.contract import *;"
        "from rigs.scripted import Scripted;"
        f"asyncio.run(supervise('s', Scripted(script={script!r}), Demand(), print))"
    )
    with running(sys.executable, "-c", host) as process:
        wait_for(ready.exists)
        family = psutil.Process(process.pid).children(recursive=True)
        os.kill(family[0].pid, signal.SIGSTOP)
    assert len(family) == 2
    wait_for(lambda: not any(map(is_alive, family)), 5)
