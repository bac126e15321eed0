import re
import subprocess

import numpy as np
import soundfile

from rigs.daemon import Daemon
from rigs.devices import SoundServer
from rigs.plant import simulated
from rigs.processes import COMMAND, program, wait_for
from rigs.unit import UNIT, filtered, forbidden_calls, settings


def analyze(*arguments):
    command = [program("systemd-analyze"), *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_systemd_accepts_the_unit_and_would_notice_a_slip(tmp_path):
    copy = tmp_path / UNIT.name
    text = UNIT.read_text().replace(settings("ExecStart")[0].split()[0], str(COMMAND))
    copy.write_text(text)
    result = analyze("verify", "--recursive-errors=no", copy)
    assert (result.returncode, result.stderr) == (0, "")
    copy.write_text(text.replace("WatchdogSec", "WatchDogSec"))
    assert analyze("verify", "--recursive-errors=no", copy).returncode


def test_the_exposure_is_at_most_two_and_a_half():
    result = analyze("security", "--offline=true", "--threshold=25", UNIT)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_daemon_works_within_the_units_calls_and_address_families(tmp_path):
    assert {"mount", "ptrace", "setuid"} <= forbidden_calls()
    noise, log = tmp_path / "noise.wav", tmp_path / "calls.log"
    soundfile.write(noise, np.random.default_rng(0).normal(0, 0.1, 90 * 24_000), 24_000)
    tables = simulated("pump", fault_after_s=8, asset='thermal.source = "pump"')
    tables += """
        [sources.mic]
        plugin = "sounddevice"
        device = "pulse"
        [assets.live]
        acoustic.source = "mic"
    """
    with SoundServer(noise, 48_000) as sound:
        sound.start()
        daemon = Daemon(tmp_path, tables, env=sound.env)
        daemon.command = [*filtered(log), COMMAND]
        with daemon:
            wait_for(lambda: daemon.values("level_dbfs", asset="live"), what="live sound")
            wait_for(lambda: list(daemon.state_dir.glob("evidence/*/audio.wav")), 60, "evidence")
            assert not any(daemon.values("problem"))
            daemon.stop(20)
    families = set(re.findall(r"socket(?:pair)?\((AF_\w+)", log.read_text()))
    assert {"AF_UNIX", "AF_INET"} <= families <= set(settings("RestrictAddressFamilies")[0].split())
