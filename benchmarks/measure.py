"""Timing a program or a function. The quickest of a few runs counts."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

# Work that takes longer than this varies little, and is timed once.
LONG_SECONDS = 4


@dataclass(frozen=True, order=True)
class Run:
    seconds: float
    cpu_seconds: float
    megabytes: float
    stdout: str


def run(command: Sequence[str | Path], folder: Path | None = None, /, **variables: str) -> Run:
    """Runs a program once, with more environment variables, and ends the benchmark if it fails."""
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        environment = {**os.environ, **variables}
        started = time.perf_counter()
        child = subprocess.Popen(command, cwd=folder, env=environment, stdout=stdout, stderr=stderr)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        stdout.seek(0)
        stderr.seek(0)
        if child.returncode != 0:
            sys.exit(f"failed: {' '.join(map(str, command))[:300]}\n{stderr.read()}")
        megabytes = usage.ru_maxrss * 1024 / 1e6
        return Run(seconds, usage.ru_utime + usage.ru_stime, megabytes, stdout.read())


def quickest(command: Sequence[str | Path], runs: int = 5) -> Run:
    results = [run(command)]
    while len(results) < runs and results[0].seconds < LONG_SECONDS:
        results.append(run(command))
    return min(results)


def quickest_call(work: Callable[[], T], runs: int = 3) -> tuple[float, T]:
    """The seconds that a function takes, and its result."""
    times: list[float] = []
    while not times or len(times) < runs and times[0] < LONG_SECONDS:
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return min(times), result


def warm(paths: Iterable[Path]) -> None:
    """Reads files into the page cache."""
    for path in paths:
        with path.open("rb") as file:
            while file.read(1 << 24):
                pass


def generated(programs: Path, folder: Path, arguments: Sequence[str]) -> list[Path]:
    """The databases of a profile, which is generated if need be, in the page cache."""
    if not folder.exists():
        unfinished = folder.with_name(f"{folder.name}.unfinished")
        run([programs / "rocpd-generate", *arguments, unfinished])
        unfinished.rename(folder)
    files = sorted(folder.rglob("*.db"))
    warm(files)
    return files


def chill(paths: Iterable[Path]) -> None:
    """Drops files from the page cache."""
    for path in paths:
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
