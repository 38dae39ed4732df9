"""Fraise and its peers on the same data, in the same run. docs/performance.md says how."""

import os

# Each is read when its library is imported, in this process or one that it starts.
os.environ.update(
    MEM0_TELEMETRY="False",
    ANONYMIZED_TELEMETRY="False",
    ORT_DISABLE_TELEMETRY="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    LANCEDB_LOG="error",
)
# An installed package has its bytecode. Without it, every start would be timed with a compile.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
