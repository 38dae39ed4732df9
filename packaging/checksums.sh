#!/bin/sh
# List the SHA-256 of every package in dist. With --check, verify that list instead.
set -eu
cd "$(dirname "$0")/../dist"

sums() { if command -v sha256sum >/dev/null; then sha256sum "$@"; else shasum -a 256 "$@"; fi; }

if [ "${1-}" = --check ]; then
    sums -c checksums.txt >/dev/null
else
    sums fraisedb[-_]* >checksums.txt
fi
