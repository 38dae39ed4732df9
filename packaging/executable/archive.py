"""Pack the executable's folder for this platform: archive.py FOLDER DESTINATION."""

import platform
import shutil
import sys
import tarfile
from pathlib import Path

from fraise import __version__

_SYSTEMS = {"darwin": "macos", "win32": "windows"}
_MACHINES = {"amd64": "x86_64", "aarch64": "arm64"}


def _unowned(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def main(folder: Path, destination: Path) -> None:
    machine = platform.machine().lower()
    target = f"{_SYSTEMS.get(sys.platform, sys.platform)}-{_MACHINES.get(machine, machine)}"
    stem = destination / f"fraisedb-{__version__}-{target}"
    destination.mkdir(exist_ok=True)
    shutil.copy(Path(__file__).parents[2] / "LICENSE", folder)
    if sys.platform == "win32":
        shutil.make_archive(str(stem), "zip", folder.parent, folder.name)
    else:
        with tarfile.open(f"{stem}.tar.gz", "w:gz", compresslevel=6) as archive:
            archive.add(folder, folder.name, filter=_unowned)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
