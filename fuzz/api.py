"""Fuzz the HTTP API from its own schema, on a scratch server: `python fuzz/api.py SECONDS`."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from support import Server, cli

# The checks left out expect any text to be valid FQL, and 405 where the protocol says 404.
CHECKS = (
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
)


def main(seconds):
    hooks = Path(__file__).with_name("schemathesis_hooks.py").resolve()
    with tempfile.TemporaryDirectory(prefix="fraise-fuzz-") as folder:
        db = Path(folder, "memory.db")
        key = cli("keys", "add", "fuzz", "--db", db).stdout.strip()
        server = Server(db, "--embedder=none")
        try:
            run = [Path(sys.executable).with_name("st"), "run", f"{server.url}/openapi.json"]
            run += [f"--checks={','.join(CHECKS)}", f"--max-time={seconds}"]
            run += [f"--header=Authorization: Bearer {key}", "--suppress-health-check=all"]
            environment = os.environ | {"SCHEMATHESIS_HOOKS": str(hooks)}
            status = subprocess.run(run, cwd=folder, env=environment).returncode
            metrics = server.request("GET", "/metrics", headers={"Authorization": f"Bearer {key}"})
            lines = metrics.body.decode().splitlines()
            print(*(line for line in lines if line.startswith("fraise_requests_total")), sep="\n")
            print(log := server.log())
        finally:
            server.close()
        checked = cli("check", "--db", db)
        print(checked.stdout + checked.stderr)
    return status or checked.returncode or " ERROR " in log


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])))
