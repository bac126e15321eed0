# Sourced by the other scripts, in the checkout's root.

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

# Install those of these Debian packages that are missing.
need_packages() {
    missing=
    for package in "$@"; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
            missing="$missing $package"
    done
    [ -n "$missing" ] || return 0
    echo "Installing Debian packages:$missing"
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends $missing >/dev/null
    # Debian starts servers as it installs them, and the tests bring their own.
    for package in $missing; do
        case $package in mosquitto | prometheus)
            [ ! -d /run/systemd/system ] || as_root systemctl disable --now "$package" ;;
        esac
    done
}

# Install the checkout into .venv at the locked versions. The arguments go to the installer.
need_venv() {
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' || {
        echo "bearing-monitor needs Python 3.11 or later, and python3 is $(python3 -V)." >&2
        exit 1
    }
    if [ ! -x .venv/bin/uv ]; then
        python3 -c 'import ensurepip' 2>/dev/null || need_packages python3-venv
        python3 -m venv .venv
        .venv/bin/python -m pip install --quiet --constraint requirements.lock uv
    fi
    .venv/bin/uv pip install --quiet --compile-bytecode --python .venv \
        --constraint requirements.lock "$@"
}
