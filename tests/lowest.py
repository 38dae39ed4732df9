"""Print pins for the lower bounds in pyproject.toml of the given extras, or of `core`."""

import sys
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["project"]
groups = project["optional-dependencies"] | {"core": project["dependencies"]}
for group in sys.argv[1:]:
    for requirement in groups[group]:
        if ">=" not in requirement.partition(";")[0]:
            sys.exit(f"{requirement} has no lower bound; give it one in pyproject.toml")
        print(requirement.replace(">=", "==", 1))
