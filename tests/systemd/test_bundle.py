"""What the bundler and the installer refuse. benchmarks/offline_install.py tries a whole bundle."""

import os
import platform
import shutil
import subprocess
import sys

import pytest

from rigs.processes import missing
from rigs.unit import FOLDER

HERE = {"machine": platform.machine(), "suite": "", "extras": "flir", "plugins": ""}


def refusal(*command):
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 1
    return result.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--system debian12 --arch armhf", "needs the 64-bit system"),
        ("--system debian11 --arch arm64", "debian12, debian13 or other"),
        ("--system other --arch arm64 --python 3.9", "--python 3.11 or later"),
        ("--system debian12 --arch arm64 --python 3.12", "only for --system other"),
        ("--system other --arch arm64 --python 3.12 --extras notifi", "Choose from: demo flir"),
    ],
)
def test_the_bundler_refuses_before_it_fetches(tmp_path, options, message):
    assert message in refusal(FOLDER.parent / "scripts/bundle", *options.split(), tmp_path / "a")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"machine": "riscv64"}, "another --arch"),
        ({"suite": "buzz"}, "another --system"),
        ({"extras": "notify"}, "lacks flir"),
        ({"python": "3.99"}, "is for Python 3.99"),
        (None, "damaged or incomplete"),
    ],
)
def test_a_bundle_that_does_not_fit_the_box_changes_nothing(tmp_path, change, message):
    if os.geteuid():
        missing("the installer needs root")
    shutil.copytree(FOLDER, tmp_path / "b/systemd")
    (tmp_path / "b/bundle").mkdir()
    for key, value in (HERE | {"python": "3.11"} | (change or {})).items():
        (tmp_path / "b/bundle" / key).write_text(f"{value}\n")
    subprocess.run("sha256sum */* >SHA256SUMS", shell=True, cwd=tmp_path / "b", check=True)
    if change is None:
        (tmp_path / "b/systemd/tmpfiles.conf").write_text("")
    (installed := tmp_path / "box/opt/bearing-monitor/current/options").mkdir(parents=True)
    (installed / "extras").write_text("flir\n")
    before = set((tmp_path / "box").rglob("*"))
    options = "--root", tmp_path / "box", "--python", sys.executable
    assert message in refusal(tmp_path / "b/systemd/install.sh", *options)
    assert set((tmp_path / "box").rglob("*")) == before
