#!/usr/bin/env bash
# Check that Fraise installs without a compiler on each system and Python that docs/install.md names.
set -euo pipefail
cd "$(dirname "$0")/.."
uv=${UV:-uv}
status=0

check() {
    local platform=$1 python=$2 pins
    local compile=("$uv" pip compile --quiet --no-config --python-platform "$platform" --python-version "$python")
    # An installer takes a library's newest release even if only an older one has a wheel. So the
    # releases are chosen first, and only then are wheels required.
    if pins=$("${compile[@]}" pyproject.toml "${@:3}") &&
        "${compile[@]}" --only-binary :all: --no-deps - <<<"$pins" >/dev/null; then
        echo "ok: $platform, Python $python"
    else
        echo "FAILED: $platform, Python $python"
        status=1
    fi
}

for python in 3.11 3.12 3.13 3.14; do
    export MACOSX_DEPLOYMENT_TARGET=13.0
    for platform in {x86_64,aarch64}-manylinux_2_28 x86_64-pc-windows-msvc x86_64-apple-darwin; do
        check "$platform" "$python" --extra postgres
    done
    # onnxruntime's wheels for Python 3.14 need macOS 14.
    [[ $python != 3.14 ]] || MACOSX_DEPLOYMENT_TARGET=14.0
    check aarch64-apple-darwin "$python" --extra postgres
done
exit "$status"
