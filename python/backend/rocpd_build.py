"""Builds the wheel: maturin, with the collector added to the package.

`--config-settings profile=NAME` picks another Cargo profile than `release`.
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

import maturin

COLLECTOR = Path("python/rocpd_sql/librocpd_collector.so")

os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, Any] | None = None,
    metadata_directory: str | None = None,
) -> str:
    profile = (config_settings or {}).get("profile", "release")
    shutil.copy(_build_collector(profile), COLLECTOR)
    try:
        settings = {"maturin.build-args": f"--profile {profile}"}
        return str(maturin.build_wheel(wheel_directory, settings, metadata_directory))
    finally:
        COLLECTOR.unlink()


def _build_collector(profile: str) -> str:
    # Together with the module, so that Arrow is built once, with one set of features.
    command = ["cargo", "build", "--locked", "--lib", "-p", "rocpd-collector", "-p", "rocpd-python"]
    command += ["--profile", profile, "--message-format", "json-render-diagnostics"]
    messages = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    built = (
        name for line in messages.splitlines() for name in json.loads(line).get("filenames", [])
    )
    return str(next(name for name in built if Path(name).name == COLLECTOR.name))
