#!/usr/bin/env bash
# Run a Windows Python under Wine, as a user whose home folder has a space and an accent:
#     wine.sh prepare              set up Wine, Python and the libraries in build/windows
#     wine.sh pytest ARGUMENT...   run tests there
set -euo pipefail
cd "$(dirname "$0")/../.."
uv=${UV:-uv}
version=3.12
build=$PWD/build/windows

export USER='Zoë Smith' LC_ALL=C.UTF-8 WINEPREFIX=$build/wine WINEDEBUG=-all DISPLAY=
# Wine must not open a dialog or a debugger, and NumPy needs Microsoft's C library.
export WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe,winedbg.exe=;ucrtbase=n,b'
python=$WINEPREFIX/drive_c/users/$USER/Python
export WINEPATH="C:\\users\\$USER\\Python\\Library\\bin"
# The model is read from this machine's cache.
export HF_HOME="Z:${HF_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/huggingface}"
# Windows programs must not find this machine's other folders.
unset TMPDIR XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME PYTHONDONTWRITEBYTECODE

run_python() {
    # Under Wine, Python can use only pipes as its standard streams.
    : | wine "C:\\users\\$USER\\Python\\python.exe" "$@" 2>&1 | cat
}

install_python() {
    mkdir -p "$build"
    wine winecfg -v win10 </dev/null &>/dev/null
    # Libraries written in Rust import this function, which Wine 8 lacks.
    printf 'EXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >"$build/random.def"
    x86_64-w64-mingw32-ld --shared --entry 0 "$build/random.def" \
        -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll"
    micromamba create --quiet --yes --always-copy --prefix "$build/python" --platform win-64 \
        --override-channels --channel conda-forge "python=$version"
    # Python's `platform` module would hang in Wine's WMI.
    rm "$build/python/DLLs/_wmi.pyd"
    # Windows would take these folders, which micromamba makes on Linux, for its own Lib.
    rm -rf "${build:?}/python/lib" "${build:?}/python/bin"
    mv "$build/python" "$python"
}

install_libraries() {
    "$uv" export --quiet --locked --no-emit-project --no-hashes >"$build/requirements.txt"
    "$uv" pip install --quiet --no-config --target "$python/Lib/site-packages" --only-binary :all: \
        --python-platform x86_64-pc-windows-msvc --python-version "$version" \
        --constraints "$build/requirements.txt" --requirements pyproject.toml \
        pytest hypothesis jsonschema hatchling editables pip
    # Wine 8 lacks this function, and shutil can do without it.
    echo 'import _winapi; vars(_winapi).pop("CopyFile2", None)' >"$python/Lib/site-packages/wine.pth"
    # This makes fraise.exe, as an install on Windows does.
    run_python -m pip install --quiet --no-index --no-deps --no-build-isolation \
        --no-warn-script-location --editable .
}

case ${1-} in
prepare)
    for program in wine x86_64-w64-mingw32-ld micromamba; do
        command -v "$program" >/dev/null && continue
        echo "$program is missing; install micromamba, and Debian's wine, wine64 and" \
            "binutils-mingw-w64-x86-64" >&2
        exit 1
    done
    [[ -d $python ]] || install_python
    install_libraries
    ;;
pytest)
    # Wine's desktop is started first. A child that started it would pass its pipes on to it, and
    # the test that reads them would wait for ever.
    run_python -c 'import ctypes, pytest, sys
ctypes.windll.user32.GetDesktopWindow()
sys.stdout.reconfigure(encoding="utf-8")
sys.exit(pytest.main())' "${@:2}"
    ;;
*) echo "usage: $0 prepare | pytest ARGUMENT..." >&2 && exit 2 ;;
esac
