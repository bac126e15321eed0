"""Install from a bundle on a bare Debian that has only loopback, and get an alert from it.

    sudo .venv/bin/python -m benchmarks.offline_install [debian12|debian13] [amd64|arm64]

It needs mmdebstrap. The box is a folder, entered in namespaces of its own, so this machine's init,
/etc and /opt are left alone. Another architecture needs Linux 6.7 and --qemu, a static emulator.
"""

import argparse
import json
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]
SUITES = {"debian12": "bookworm", "debian13": "trixie"}
# The first 20 bytes of a 64-bit little-endian ELF program, which name its machine.
ELF_MACHINES = {"amd64": r"\x3e", "arm64": r"\xb7"}
ELF_START = r"\x7fELF\x02\x01\x01" + r"\x00" * 9 + r"\x02\x00"
ELF_MASK = r"\xff" * 7 + r"\x00" + r"\xff" * 8 + r"\xfe\xff\xff\xff"
HOOK = """
import http.server, json
class Hook(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        print(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["title"], flush=True)
        self.send_response(200)
        self.end_headers()
http.server.HTTPServer(("127.0.0.1", 8080), Hook).serve_forever()
"""
ON_THE_BOX = f"""
set -eu
trap 'echo "failed: $BASH_COMMAND"' ERR
cd /root
if command -v python3; then exit 1; fi
tar xf bundle.tar
bearing-monitor-*/systemd/install.sh >install.log 2>&1 || {{ cat install.log; exit 1; }}
python=/opt/bearing-monitor/current/bin/python
$python -m pip check
fc-match :charset=6cf5 | grep -i wenquanyi
$python -c 'import av, cv2, flyr, gi, nidaqmx, sklearn, sounddevice, soundfile
gi.require_version("Aravis", "0.8")
from gi.repository import Aravis'
config=/etc/bearing-monitor/config.toml
printf '[notify.hook]\\nurl = "json://127.0.0.1:8080"\\n' >>$config
python3 -c {shlex.quote(HOOK)} >heard 2>/dev/null &
setpriv --reuid bearing-monitor --regid bearing-monitor --init-groups \
    bearing-monitor run --config $config &
patiently() {{ for _ in $(seq 300); do if eval "$1"; then return; fi; sleep 1; done; exit 1; }}
patiently "bearing-monitor status -c $config 2>&1 | grep 'simulated-pump: learning'"
bearing-monitor test-alert -c $config || true
patiently "grep 'simulated-pump.*: test' heard"
"""


def timed(seconds, name, *command):
    start = time.monotonic()
    subprocess.run(list(map(str, command)), check=True)
    seconds[name] = round(time.monotonic() - start)


def in_namespaces(script, arch, qemu):
    """Every process and mount ends with the script. The emulator is registered for it alone."""
    command = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if not qemu:
        return [*command, "sh", "-ec", script]
    rule = rf":box:M::{ELF_START}{ELF_MACHINES[arch]}\x00:{ELF_MASK}:{qemu.resolve()}:F"
    register = (
        "mount -t binfmt_misc none /proc/sys/fs/binfmt_misc\n"
        f"printf %s {shlex.quote(rule)} >/proc/sys/fs/binfmt_misc/register\n"
    )
    own_users = [sys.executable, "-m", "rigs.user_namespace"]
    return [*own_users, *command, "sh", "-ec", register + script]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("system", nargs="?", default="debian12", choices=SUITES)
    parser.add_argument("arch", nargs="?", default="amd64", choices=ELF_MACHINES)
    parser.add_argument("--qemu", type=Path, help="such as /usr/bin/qemu-aarch64-static")
    given, seconds = parser.parse_args(), {}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        box, bundle = Path(folder, "box"), Path(folder, "bundle.tar")
        target = "--system", given.system, "--arch", given.arch
        extras = "--extras", "notify,flir,gige,nidaq"
        timed(seconds, "bundle", CHECKOUT / "scripts/bundle", *target, *extras, bundle)
        size_mb = bundle.stat().st_size // 10**6
        bare = (
            f"mmdebstrap --quiet --mode=root --variant=apt --include=systemd --arch={given.arch} "
            f"--skip=check/qemu {SUITES[given.system]} {box} http://deb.debian.org/debian"
        )
        timed(seconds, "bare_system", *in_namespaces(bare, given.arch, given.qemu))
        shutil.move(bundle, box / "root")
        (box / "root/trial").write_text(ON_THE_BOX)
        enter = f"""
            ip link set lo up
            [ "$(ip -o link show up | wc -l)" = 1 ]
            mount --rbind /dev {box}/dev
            mount -t proc proc {box}/proc
            exec env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin chroot {box} bash /root/trial"""
        offline = f"exec unshare --net sh -ec {shlex.quote(enter)}"
        timed(seconds, "install_and_alert", *in_namespaces(offline, given.arch, given.qemu))
    print(json.dumps({"passed": True, "bundle_mb": size_mb, "wall_s": seconds}))


if __name__ == "__main__":
    main()
