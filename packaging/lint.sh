#!/usr/bin/env bash
# Lint what the tests cannot run. Every linter runs, and any that fails or is missing fails this.
set -uo pipefail
cd "$(dirname "$0")/.." || exit
status=0

check() {
    echo "== $1"
    "$@" || status=1
}

compose=(docker compose)
if command -v docker-compose >/dev/null; then compose=(docker-compose); fi
# Only a release knows a maintainer's address.
unaddressed=(--suppress-tags 'malformed-contact,syntax-error-in-debian-changelog')
if [[ ${MAINTAINER-} ]]; then unaddressed=(); fi

check shellcheck .ci/* packaging/*.sh {packaging,tests}/*/*.sh packaging/linux/deb/{postinst,prerm,postrm}
check actionlint
check hadolint Dockerfile
POSTGRES_PASSWORD=unused check "${compose[@]}" config --quiet
check rpmlint --strict --config packaging/linux/rpm/rpmlint.toml dist/*.rpm
check lintian --fail-on error,warning "${unaddressed[@]}" dist/*.deb
exit "$status"
