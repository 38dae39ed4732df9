"""What every command over the sets starts with."""

import os
import time
from argparse import ArgumentParser
from pathlib import Path

from .sets.originals import CACHE


def parser(about: str) -> ArgumentParser:
    made = ArgumentParser(description=about.partition("\n")[0])
    made.add_argument(
        "--data",
        type=Path,
        help="a folder with the sets, packed or not, or locomo10.json; downloaded if not given",
    )
    made.add_argument(
        "--stores", type=Path, default=CACHE, help="keep the stores here (benchmarks/.cache)"
    )
    return made


def use_utc() -> None:
    """The sets' times are stored as UTC, so a day that a question names must be read as UTC."""
    os.environ["TZ"] = "UTC"
    if hasattr(time, "tzset"):  # Windows lacks it.
        time.tzset()
