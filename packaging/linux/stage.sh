#!/usr/bin/env bash
# Lay out the files that the .deb and the .rpm share, in build/linux/root.
set -euo pipefail
cd "$(dirname "$0")/../.."
umask 022
here=packaging/linux
root=build/linux/root
fraise=build/executable/fraise/fraise
python=build/executable/environment/bin/python

put() { install -D -m 644 /dev/stdin "$root/$1"; }

rm -rf "$root"
mkdir -p "$root/usr/bin" "$root/usr/lib"
cp -R build/executable/fraise "$root/usr/lib/fraise"
rm "$root/usr/lib/fraise/LICENSE"
find "$root" -type d -exec chmod 755 {} + -o -type f -exec chmod 644 {} +
chmod 755 "$root/usr/lib/fraise/fraise"
ln -s ../lib/fraise/fraise "$root/usr/bin/fraise"

put usr/lib/systemd/system/fraise.service <"$here/system.service"
put usr/lib/systemd/user/fraise.service <"$here/user.service"
"$python" "$here/default_config.py" | put etc/fraise/fraise.config.toml
"$python" "$here/manual.py" | gzip -9n | put usr/share/man/man1/fraise.1.gz
"$fraise" completion bash | put usr/share/bash-completion/completions/fraise
"$fraise" completion zsh | put usr/share/zsh/site-functions/_fraise
"$fraise" completion fish | put usr/share/fish/vendor_completions.d/fraise.fish
