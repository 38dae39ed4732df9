#!/usr/bin/env bash
# Pack build/linux/root into dist: package.sh deb|rpm
# A release sets MAINTAINER ("Name <address>") and HOMEPAGE.
set -euo pipefail
cd "$(dirname "$0")/../.."
umask 022
here=packaging/linux
root=build/linux/root
maintainer=${MAINTAINER:-The fraisedb contributors}
version=$("$root/usr/bin/fraise" version | cut -d' ' -f2)
# Both formats sort 1.0~rc1 before 1.0, and 1.0rc1 after it.
version=$(sed -E 's/\.?(a|b|rc|dev)/~\1/' <<<"$version")
summary='Memory database for AI agents'
description='Fraise stores facts and finds them again in milliseconds, with no LLM or API
key. It has a command line, an HTTP server, an MCP server and an explorer,
and needs no Python.'
# The newest version of glibc that any of the bundled files asks for.
glibc=$(grep -rahoE 'GLIBC_2\.[0-9]+' "$root/usr/lib/fraise" | sort -uV | tail -1 | cut -d_ -f2)
changes="Release $version."

deb() {
    local tree=build/linux/deb
    local docs=$tree/usr/share/doc/fraisedb
    rm -rf "$tree"
    cp -al "$root" "$tree"
    mv "$tree/usr/share/zsh/site-functions" "$tree/usr/share/zsh/vendor-completions"
    # Debian 12's tools look for system units only under /lib.
    mkdir -p "$tree/lib/systemd" "$docs" "$tree/DEBIAN"
    mv "$tree/usr/lib/systemd/system" "$tree/lib/systemd"
    install -D -m 644 "$here/deb/lintian-overrides" "$tree/usr/share/lintian/overrides/fraisedb"
    {
        cat LICENSE
        printf '\nThe bundled libraries keep their licences under /usr/lib/fraise/runtime.\n'
    } >"$docs/copyright"
    printf 'fraisedb (%s) stable; urgency=medium\n\n  * %s\n\n -- %s  %s\n' \
        "$version" "$changes" "$maintainer" "$(date -uR)" | gzip -9n >"$docs/changelog.gz"

    (cd "$tree" && find lib usr -type f -exec md5sum {} + >DEBIAN/md5sums)
    install -m 755 "$here"/deb/{postinst,prerm,postrm} "$tree/DEBIAN"
    echo /etc/fraise/fraise.config.toml >"$tree/DEBIAN/conffiles"
    grep . >"$tree/DEBIAN/control" <<END
Package: fraisedb
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: $maintainer
Installed-Size: $(du -sk "$tree" | cut -f1)
Depends: adduser, ca-certificates, libc6 (>= $glibc), libgcc-s1, libstdc++6, zlib1g
Section: database
Priority: optional
${HOMEPAGE:+Homepage: $HOMEPAGE}
Description: $summary
 ${description//$'\n'/$'\n' }
END
    dpkg-deb --root-owner-group -Zxz -z1 --build "$tree" dist
}

rpm() {
    rpmbuild -bb --quiet "$here/rpm/fraisedb.spec" \
        --define "_topdir $PWD/build/linux/rpm" --define "_rpmdir $PWD/dist" \
        --define '_build_name_fmt %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm' \
        --define "checkout $PWD" --define "fraise_version $version" --define "glibc $glibc" \
        --define "fraise_summary $summary" --define "fraise_description %{expand:$description}" \
        --define "maintainer $maintainer" --define "today $(LC_ALL=C date -u '+%a %b %d %Y')" \
        --define "changes $changes" ${HOMEPAGE:+--define "homepage $HOMEPAGE"}
}

mkdir -p dist
case ${1-} in
deb | rpm) "$1" ;;
*) echo "usage: $0 deb|rpm" >&2 && exit 2 ;;
esac
