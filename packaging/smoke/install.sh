#!/usr/bin/env bash
# Install Fraise outside the checkout by one route, exercise it, and remove it again:
#     install.sh wheel|git|executable|deb
# The deb route changes this machine while it runs, and so needs root or sudo.
set -euo pipefail
shopt -s failglob
cd "$(dirname "$0")/../.."
uv=${UV:-uv}
version=$(sed -n 's/^__version__ = "\(.*\)"/\1/p' src/fraise/_version.py)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

exercise() {
    # Only the tests' PostgreSQL is Linux's alone.
    local options=()
    [[ $OSTYPE != linux* ]] || options=(--postgres)
    "$uv" run --no-sync python packaging/smoke/exercise.py "$1" ${options[@]+"${options[@]}"}
}

as_a_tool() {
    UV_TOOL_DIR=$scratch/tools UV_TOOL_BIN_DIR=$scratch/bin PATH=$scratch/bin:$PATH \
        "$uv" tool install --quiet "fraisedb[postgres] @ $1"
    exercise "$scratch/bin/fraise"
}

from_wheel() { as_a_tool "dist/fraisedb-$version-py3-none-any.whl"; }

from_git() { as_a_tool "git+file://$PWD"; }

from_executable() {
    packaging/checksums.sh --check
    case $OSTYPE in
    linux*) tar -xzf "dist/fraisedb-$version"-linux-*.tar.gz -C "$scratch" ;;
    darwin*) tar -xzf "dist/fraisedb-$version"-macos-*.tar.gz -C "$scratch" ;;
    *) unzip -q "dist/fraisedb-$version"-windows-*.zip -d "$scratch" ;;
    esac
    exercise "$scratch"/fraise/fraise*
}

as_root() { if ((EUID)); then sudo "$@"; else "$@"; fi; }

remove_deb() {
    as_root dpkg --purge fraisedb >/dev/null
    as_root rm -rf /var/lib/fraise "$scratch"
    as_root userdel fraise
}

from_deb() {
    local config=/etc/fraise/fraise.config.toml
    if [[ -e /usr/bin/fraise || -e $config || -e /var/lib/fraise ]] || id fraise &>/dev/null; then
        echo "Fraise has been installed here, and this would erase it; use another machine" >&2
        exit 1
    fi
    local deb=(dist/fraisedb_*.deb)
    trap remove_deb EXIT
    as_root dpkg --install "${deb[@]}" >/dev/null
    exercise /usr/bin/fraise

    # What the system unit runs as, and with.
    local environment
    read -ra environment < <(sed -n 's/^Environment=//p' /lib/systemd/system/fraise.service)
    as_root runuser -u fraise -- env -i -C / "${environment[@]}" \
        /usr/bin/fraise remember 'kept' --config "$config" --embedder none >/dev/null
    for unit in {/lib/systemd/system,/usr/lib/systemd/user}/fraise.service; do
        systemd-analyze verify --recursive-errors=no --man=no "$unit"
    done
    [[ $(stat -c '%a %G' "$config") == '640 fraise' ]]
    echo "ok: the service's user can read its config and write its store"

    echo '# edited' | as_root tee -a "$config" >/dev/null
    dpkg-deb --raw-extract "${deb[@]}" "$scratch/next"
    sed -i 's/^Version: .*/&+next/' "$scratch/next/DEBIAN/control"
    echo '# a new setting' >>"$scratch/next$config"
    dpkg-deb --root-owner-group -Znone --build "$scratch/next" "$scratch/next.deb" >/dev/null
    # dpkg asks when both sides have changed. This takes the answer that Enter would give.
    as_root dpkg --force-confdef --install "$scratch/next.deb" &>/dev/null
    as_root grep -qx '# edited' "$config"
    as_root dpkg --purge fraisedb >/dev/null
    [[ ! -e /usr/lib/fraise && ! -e $config ]]
    as_root test -s /var/lib/fraise/fraise.db
    echo "ok: an upgrade keeps an edited config, and a purge keeps the facts"
}

case ${1-} in
wheel | git | executable | deb)
    echo "== $1"
    "from_$1"
    ;;
*) echo "usage: $0 wheel|git|executable|deb" >&2 && exit 2 ;;
esac
