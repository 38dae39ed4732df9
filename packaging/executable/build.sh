#!/usr/bin/env bash
# Build the executable in build/executable/fraise, and its archive in dist.
set -euo pipefail
cd "$(dirname "$0")/../.."
uv=${UV:-uv}

# PyInstaller bundles whatever it can import, so it gets an environment with nothing to spare.
export UV_PROJECT_ENVIRONMENT=build/executable/environment
"$uv" sync --quiet --locked --no-default-groups --group package --extra postgres \
    --no-editable --reinstall-package fraisedb
"$uv" run --no-sync pyinstaller --noconfirm --log-level WARN \
    --workpath build/executable/work --distpath build/executable packaging/executable/fraise.spec
"$uv" run --no-sync python packaging/executable/archive.py build/executable/fraise dist
