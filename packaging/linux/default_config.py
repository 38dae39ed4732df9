"""Print the config file that the packages install: every setting, commented out at its default."""

import json
import textwrap
from itertools import groupby

from fraise._core.config import TABLE, Setting

_HEAD = """\
# Settings of the Fraise system service. Upgrades never overwrite this file.
# Each is shown at its default: remove the # to change it, then run
#     sudo systemctl restart fraise
# The service's own store is /var/lib/fraise/fraise.db. A user's Fraise reads
# ~/.config/fraise/fraise.config.toml instead of this file."""


def _entry(setting: Setting) -> str:
    meaning = setting.meaning[0].upper() + setting.meaning[1:]
    overrides = " or ".join(filter(None, (f"--{setting.flag}", setting.variable)))
    name = setting.key.partition(".")[2]
    comment = textwrap.indent(textwrap.fill(f"{meaning}. Overridden by {overrides}.", 90), "## ")
    return f"{comment}\n# {name} = {json.dumps(setting.default)}"


def main() -> None:
    print(_HEAD)
    for table, settings in groupby(TABLE, lambda setting: setting.key.partition(".")[0]):
        print(f"\n[{table}]\n" + "\n\n".join(map(_entry, settings)))


if __name__ == "__main__":
    main()
