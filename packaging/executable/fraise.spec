# PyInstaller's recipe. It makes a folder: a single file would unpack itself at every start.
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

UNUSED = [
    # The hub's client falls back to plain HTTP, which is enough for one small model.
    "hf_xet",
    # Under the GPL, and the shell does its own line editing.
    "readline",
    *("tkinter", "sqlite3", "curses", "setuptools", "pkg_resources", "_distutils_hack"),
    "fraise.integrations",
]
BUILD_TOOLS = ("pyinstaller", "altgraph", "macholib", "pefile", "pywin32-ctypes", "setuptools")
# Every Linux has these, and an older copy of ours would hide the system's.
SYSTEM_LIBRARIES = ("libstdc++.so", "libgcc_s.so", "libz.so")

# Libraries read their own versions from their metadata, and it carries their licences.
shipped = [
    package.name
    for package in metadata.distributions()
    if not package.name.lower().replace("_", "-").startswith((*BUILD_TOOLS, "hf-xet"))
]
data = collect_data_files("fraise") + [entry for name in shipped for entry in copy_metadata(name)]
folders = Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix)
licences = [file for folder in folders if (file := folder / "LICENSE.txt").exists()]
data += [(str(file), "python-licence") for file in licences[:1]]
data += collect_data_files("tzdata") + collect_data_files("dateparser")
data += collect_data_files("onnxruntime", includes=["LICENSE", "ThirdPartyNotices.txt"])

analysis = Analysis(
    ["entry.py"],
    datas=data,
    # These are imported by name at run time, where the analysis cannot see it.
    hiddenimports=[
        *collect_submodules("fraise", lambda name: not name.startswith("fraise.integrations")),
        "huggingface_hub.file_download",
        *collect_submodules("tzdata"),
        *collect_submodules("dateparser.data"),
    ],
    excludes=UNUSED,
)
analysis.binaries = [one for one in analysis.binaries if not one[0].startswith(SYSTEM_LIBRARIES)]
# This one records the folder that Fraise was built in.
analysis.datas = [one for one in analysis.datas if not one[0].endswith("direct_url.json")]

program = EXE(
    PYZ(analysis.pure),
    analysis.scripts,
    name="fraise",
    exclude_binaries=True,
    contents_directory="runtime",
    upx=False,
)
COLLECT(program, analysis.binaries, analysis.datas, name="fraise", upx=False)
