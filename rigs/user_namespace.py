"""Run a command in a new user namespace in which every user keeps its id. It needs root.

Debian 12's unshare can map more than one user only through /etc/subuid.
"""

import os
import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    script = 'echo; read -r _; exec "$@" >&2'
    with subprocess.Popen(
        ["unshare", "--user", "sh", "-c", script, "sh", *sys.argv[1:]],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as child:
        child.stdout.readline()
        for name in ("uid_map", "gid_map"):
            Path(f"/proc/{child.pid}/{name}").write_text("0 0 65536\n")
        os.write(child.stdin.fileno(), b"\n")
    sys.exit(child.returncode)
