"""Print the Homebrew formula for a release: formula.py HOMEPAGE VERSION CHECKSUMS_FILE."""

import sys
from pathlib import Path
from string import Template

_TARGETS = ("macos-arm64", "linux-arm64", "linux-x86_64")


def main(homepage: str, version: str, checksums: str) -> None:
    lines = Path(checksums).read_text().splitlines()
    sums = {name: digest for digest, name in map(str.split, lines)}
    values = {"homepage": homepage, "version": version}
    values["downloads"] = f"{homepage}/releases/download/v{version}"
    for target in _TARGETS:
        if (archive := f"fraisedb-{version}-{target}.tar.gz") not in sums:
            sys.exit(f"{checksums} does not list {archive}; the formula needs every platform's")
        values[target.replace("-", "_")] = sums[archive]
    template = Path(__file__).with_name("fraisedb.rb.in").read_text()
    print(Template(template).substitute(values), end="")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
