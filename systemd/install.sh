#!/bin/bash
# Installs or upgrades bearing-monitor from this checkout, or from a bundle that scripts/bundle made.
set -euo pipefail
umask 022

usage() {
    cat <<'END'
Usage: sudo systemd/install.sh [OPTION]...

Installs or upgrades bearing-monitor as a service. Config and state are kept, and so is
the installed version if the new one fails. An upgrade remembers the first three options.
From an unpacked bundle (see scripts/bundle), it installs all that is in it, with no internet.

  --extras LIST    optional parts, such as notify,gige,flir,nidaq ("" for none)
  --plugins LIST   other packages to install beside it, separated by commas ("" for none)
  --python FILE    Python 3.11 or later (default /usr/bin/python3)
  --root DIR       install under DIR, and leave this machine's packages and users alone
END
}

fail() {
    echo "error: $*" >&2
    exit 1
}

read_options() {
    while (($#)); do
        case $1 in
        --extras | --plugins | --python | --root)
            (($# > 1)) || fail "$1 needs a value."
            option[${1#--}]=$2
            shift 2
            ;;
        --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" ;;
        -h | --help) usage && exit ;;
        *) fail "$1 is not an option. See --help." ;;
        esac
    done
}

# The option as given now, or else as given to the installed version, or else the default.
remembered() {
    if [[ -v option[$1] ]]; then
        echo "${option[$1]}"
    elif [[ -f $home/current/options/$1 ]]; then
        cat "$home/current/options/$1"
    else
        echo "${2-}"
    fi
}

bundled() { cat "$source/bundle/$1"; }

check_bundle() {
    local name item suite
    (cd "$source" && sha256sum --quiet --strict --check SHA256SUMS) ||
        fail "the bundle is damaged or incomplete. Copy and unpack it again."
    # A Raspberry Pi can run a 32-bit system on a 64-bit kernel, so uname would not tell.
    [[ $HOSTTYPE == "$(bundled machine)" ]] ||
        fail "the bundle is for $(bundled machine), and this box is $HOSTTYPE. Build it with another --arch."
    suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release | tr -d '"')
    [[ -z $(bundled suite) || $(bundled suite) == "$suite" ]] ||
        fail "the bundle is for Debian $(bundled suite), and this box runs ${suite:-another system}. Build it with another --system."
    for name in extras plugins; do
        while IFS= read -rd, item; do
            [[ -z $item || ,$(bundled $name), == *,"$item",* ]] ||
                fail "the bundle lacks $item. Build it with that in --$name, or do without: --$name \"\"."
        done <<<"${!name},"
        printf -v $name %s "$(bundled $name)"
    done
}

# This apt sees the bundle and nothing else, and the box's own lists stay as they are.
install_bundled_packages() (
    apt=$(mktemp -d)
    trap 'rm -rf "$apt"' EXIT
    mkdir "$apt/lists" "$apt/none"
    ln -s "$source/debs" "$apt/debs"
    echo "deb [trusted=yes] file:$apt/debs ./" >"$apt/sources.list"
    only=(-o Dir::Etc::SourceList="$apt/sources.list" -o Dir::Etc::SourceParts="$apt/none"
        -o Dir::State::Lists="$apt/lists" -o Dir::Cache="$apt" -o APT::Sandbox::User=root)
    apt-get "${only[@]}" -qq update
    apt-get "${only[@]}" install -qy --no-install-recommends --no-remove "$@"
)

install_system_packages() {
    local wanted absent=() package
    read -ra wanted <<<"python3-venv $(<"$source/systemd/debian-packages")"
    if $offline; then
        read -ra wanted <"$source/bundle/packages"
    elif [[ ,$extras, == *,gige,* ]]; then
        wanted+=(gir1.2-aravis-0.8 libgirepository1.0-dev libcairo2-dev python3-dev gcc pkg-config)
    fi
    if ! command -v apt-get >/dev/null; then
        echo "There is no apt here. Install the equivalents of these yourself: ${wanted[*]}"
        return
    fi
    for package in "${wanted[@]}"; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
            absent+=("$package")
    done
    ((${#absent[@]})) || return 0
    export DEBIAN_FRONTEND=noninteractive
    if ! $offline; then
        apt-get update -q
        apt-get install -qy --no-install-recommends "${absent[@]}"
    elif [[ -d $source/debs ]]; then
        install_bundled_packages "${absent[@]}"
    else
        echo "This bundle holds no system packages. Install these yourself: ${absent[*]}"
    fi
}

check_python() {
    local extra
    "$python" -Ic 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        fail "$python is not Python 3.11 or later. Name one with --python."
    if $offline && [[ $("$python" -V) != "Python $(bundled python)".* ]]; then
        fail "the bundle is for Python $(bundled python), and $python is $("$python" -V). Name another with --python."
    fi
    case $(realpath "$(command -v "$python")") in
    /root/* | /home/*) fail "$python lies in a home folder, which the service cannot read." ;;
    esac
    # pip would only warn about a misspelt extra.
    local known
    known=$("$python" -Ic 'import sys, tomllib
print(*tomllib.load(sys.stdin.buffer)["project"]["optional-dependencies"])' <"$source/pyproject.toml")
    for extra in ${extras//,/ }; do
        [[ " $known " == *" $extra "* ]] || fail "$extra is not an extra. Choose from: $known."
    done
}

# pip runs from its own wheel. Debian's python3-venv would fit only one exact build of Python.
install_bundled_wheels() {
    local pip=("$source"/wheels/pip-*.whl) gi
    "$python" -m venv --without-pip "$release"
    "$release/bin/python" -I "${pip[0]}/pip" install --quiet --isolated --no-index --no-deps \
        --no-cache-dir --disable-pip-version-check "$source"/wheels/*.whl
    if [[ ,$extras, == *,gige,* ]]; then
        gi=$("$python" -Ic 'import gi; print(*gi.__path__)') || fail "gige needs python3-gi for $python."
        ln -s "$gi" "$release"/lib/python3*/site-packages/
    fi
}

build_release() {
    local packages name
    IFS=, read -ra packages <<<"$plugins"
    packages+=("$source${extras:+[$extras]}")
    mkdir "$release/options"
    for name in extras plugins python; do echo "${!name}" >"$release/options/$name"; done
    cp "$source/requirements.lock" "$source/systemd/$unit" "$release/"
    # The service cannot write bytecode later, and a link into root's cache is no private copy.
    if $offline; then
        install_bundled_wheels
    elif command -v uv >/dev/null; then
        uv venv --quiet --allow-existing --no-project --python "$python" "$release"
        UV_COMPILE_BYTECODE=${UV_COMPILE_BYTECODE:-1} uv pip install --quiet --link-mode copy \
            --python "$release/bin/python" --reinstall-package bearing-monitor \
            --constraint "$release/requirements.lock" "${packages[@]}"
    else
        "$python" -m venv "$release"
        "$release/bin/pip" install --quiet --disable-pip-version-check \
            --constraint "$release/requirements.lock" "${packages[@]}"
    fi
    chmod -R go=rX "$release"
}

prepare_system() {
    install -Dm644 "$source/systemd/sysusers.conf" "$root/etc/sysusers.d/bearing-monitor.conf"
    systemd-sysusers ${root:+--root "$root"} - <"$source/systemd/sysusers.conf"
    systemd-tmpfiles ${root:+--root "$root"} --create - <"$source/systemd/tmpfiles.conf"
    [[ -e $config ]] || (umask 027 && cat "$source/config.toml" >"$config")
}

check_config() {
    "$release/bin/python" -I - "$config" <<'END'
import sys
from pathlib import Path

import monitor.daemon.service  # proves that the native libraries load
from monitor.config.load import load_config
from monitor.errors import InputError
from monitor.outputs.notify.output import NotifyOutput

try:
    NotifyOutput.configured(load_config(Path(sys.argv[1])))  # may need an extra
except InputError as error:
    sys.exit(f"error: {error}")
END
}

switch_to() {
    install -Dm644 "$1/$unit" "$root/etc/systemd/system/$unit"
    ln -sfn "$1" "$home/next"
    mv -T "$home/next" "$home/current"
    mkdir -p "$root/usr/local/bin"
    ln -sfn "$home/current/bin/bearing-monitor" "$root/usr/local/bin/bearing-monitor"
    if $booted; then systemctl daemon-reload; fi
}

undo() {
    if [[ -z $previous ]]; then
        [[ -e $home/current ]] || rm -rf "$release"
        echo "The installation did not finish. Mend the cause above, and run this again." >&2
        return
    fi
    if [[ $(readlink "$home/current") != "$previous" ]]; then
        switch_to "$previous"
        if $start; then systemctl restart "$unit" || true; fi
    fi
    rm -rf "$release"
    echo "The upgrade failed. The previous version stays in use." >&2
}

declare -A option
read_options "$@"
((EUID == 0)) || fail "this needs root. Run it with sudo."
command -v systemd-sysusers >/dev/null || fail "this machine has no systemd."

unit=bearing-monitor.service
source=$(dirname "$(dirname "$(realpath "$0")")")
root=${option[root]:+$(realpath -m "${option[root]}")}
root=${root%/}
home=$root/opt/bearing-monitor
config=$root/etc/bearing-monitor/config.toml
extras=$(remembered extras | tr -d ' ')
plugins=$(remembered plugins)
python=$(remembered python /usr/bin/python3)
offline=false
if [[ -d $source/bundle || -d $source/wheels ]]; then offline=true; fi

if $offline; then check_bundle; fi
[[ -n $root ]] || install_system_packages
check_python
mkdir -p "$home/releases"
exec 9<"$home"
flock --nonblock 9 || fail "another installation is under way."

previous=$(readlink "$home/current" || true)
booted=false start=false
if [[ -d $root/run/systemd/system ]]; then booted=true; fi
# Each version has a folder of its own, so the running daemon is untouched until the switch.
release=$(mktemp -d "$home/releases/$(date -u +%Y%m%d)-XXXX")
trap undo EXIT
echo "Installing into $release. This takes a minute or two."
build_release
prepare_system
check_config
sync --file-system "$release"

# An upgrade does not start a service that someone has stopped.
if $booted && { [[ -z $previous ]] || systemctl --quiet is-active "$unit"; }; then start=true; fi
switch_to "$release"
[[ -n $previous ]] || systemctl ${root:+--root "$root"} --quiet enable "$unit"
if $start && ! systemctl restart "$unit"; then
    fail "the service did not start. See: journalctl -u bearing-monitor -n 30"
fi
trap - EXIT

for old in "$home"/releases/*; do
    [[ $old == "$release" || $old == "$previous" ]] || rm -rf "$old"
done
if $start; then echo "bearing-monitor is running."; else echo "bearing-monitor is installed, and not running."; fi
[[ -n $previous ]] || cat <<END
  Describe your sensors:  sudoedit $config
  Apply and check:        sudo systemctl restart bearing-monitor && sudo bearing-monitor check
  Alerts to a phone:      add a [notify.NAME] table, which needs --extras notify
  Become an operator:     sudo usermod -aG bearing-monitor \$USER
END
