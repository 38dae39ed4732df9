# package.sh defines the macros that are not rpm's own.

# The files are built already. Stripping would cut the Python code off the executable.
%global __os_install_post %{nil}
%global debug_package %{nil}
%global _build_id_links none
%global _binary_payload w1.xzdio

Name: fraisedb
Version: %{fraise_version}
Release: 1
Summary: %{fraise_summary}
License: MIT
Group: Applications/Databases
Packager: %{maintainer}
%{?homepage:URL: %{homepage}}
# The bundled libraries are private, and must not be offered to other packages.
AutoReqProv: no
Requires: ca-certificates, glibc >= %{glibc}
Requires: libgcc_s.so.1()(64bit), libstdc++.so.6()(64bit), libz.so.1()(64bit)
Requires(pre): /usr/sbin/useradd
Provides: user(fraise), group(fraise)

%description
%{fraise_description}

%install
cp -a "%{checkout}/build/linux/root/." "%{buildroot}"
install -D -m 644 "%{checkout}/LICENSE" "%{buildroot}/usr/share/licenses/fraisedb/LICENSE"
mkdir -p "%{buildroot}/var/lib/fraise"

%pre
getent passwd fraise >/dev/null ||
    useradd --system --user-group --home-dir /var/lib/fraise --shell /sbin/nologin fraise

%preun
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then
    systemctl disable --now fraise.service || :
fi

%posttrans
# It is never started unasked, but one that runs must not go on from replaced files.
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload || :
    systemctl try-restart fraise.service || :
fi

%files
%license /usr/share/licenses/fraisedb
%dir /etc/fraise
%config(noreplace) %attr(640, root, fraise) /etc/fraise/fraise.config.toml
%dir %attr(700, fraise, fraise) /var/lib/fraise
/usr/bin/fraise
/usr/lib/fraise
/usr/lib/systemd/system/fraise.service
/usr/lib/systemd/user/fraise.service
/usr/share/bash-completion/completions/fraise
/usr/share/fish/vendor_completions.d/fraise.fish
/usr/share/zsh/site-functions/_fraise
%doc /usr/share/man/man1/fraise.1.gz

%changelog
* %{today} %{maintainer} - %{fraise_version}-1
- %{changes}
