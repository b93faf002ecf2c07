#!/usr/bin/env python3
"""Times `rocpd view` in headless Chromium, and prints a table.

    pip install -r benchmarks/requirements.txt
    cargo build --release --workspace
    benchmarks/viewer.py target/release /data/profiles

The first timeline is timed from the start of the program, with the browser already running. A
redraw is timed from the key to the complete picture. The profiles take about 14 GB, and are kept.
The status is 1 if a figure misses its aim.
"""

from __future__ import annotations

import argparse
import random
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

from measure import generated
from playwright.sync_api import Browser, Page, sync_playwright

# The generator's arguments, and the seconds that the first timeline may take.
WORKLOADS = {
    "long": (["long"], 2),
    "job": (["job"], 2),
    "ranks": (["job", "--ranks", "2000", "--scale", "0.25"], 5),
    "calls": (["calls"], 5),
}
MAX_REDRAW_MS = 100
MAX_MEGABYTES = 1000
MOVES = 100
FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
DRAWN = 'canvas[aria-busy="false"]'

# Playwright's own waiting looks only every 500 ms.
SHOWN = """async (selector) => {
    await new Promise((drawn) => {
        const look = () => document.querySelector(selector) && drawn(observer.disconnect());
        const observer = new MutationObserver(look);
        observer.observe(document, { attributes: true, childList: true, subtree: true });
        look();
    });
    await new Promise(requestAnimationFrame);
}"""
PRESS = """async (key) => {
    const canvas = document.querySelector("#timeline canvas");
    const started = performance.now();
    dispatchEvent(new KeyboardEvent("keydown", { key }));
    await new Promise((drawn) => {
        const observer = new MutationObserver(() => canvas.ariaBusy === "false" && drawn(observer.disconnect()));
        observer.observe(canvas, { attributes: true });
    });
    // The next frame begins once this one has been shown.
    await new Promise(requestAnimationFrame);
    return performance.now() - started;
}"""


def redraws(page: Page) -> float:
    """The milliseconds within which 95% of zooms and pans are drawn, from the whole run inwards."""
    chance = random.Random(1)
    page.keyboard.press("0")
    page.wait_for_selector(DRAWN)
    keys = [chance.choice("wwwsad" if move < MOVES / 2 else "wsssad") for move in range(MOVES)]
    times = sorted(float(page.evaluate(PRESS, key)) for key in keys)
    return times[MOVES * 95 // 100 - 1]


def open_first_rank(page: Page) -> float:
    """The seconds until its tracks are drawn."""
    started = time.perf_counter()
    with page.expect_response("**/api/counters"):
        with page.expect_response("**/api/frame"):
            page.keyboard.press("ArrowDown")
            page.keyboard.press("Enter")
        page.wait_for_selector(DRAWN)
        seconds = time.perf_counter() - started
    return seconds


def measure(browser: Browser, rocpd: Path, name: str, folder: Path) -> bool:
    page = browser.new_page(viewport={"width": 1600, "height": 900})
    page.set_default_timeout(300_000)
    started = time.perf_counter()
    command: list[str | Path] = [rocpd, "view", "-i", folder, "--no-open"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            with page.expect_response("**/api/steps") as steps:
                page.goto(f"{server.stdout.readline().strip()}#timeline")
                page.evaluate(SHOWN, DRAWN)
                first = time.perf_counter() - started
            assert steps.value.ok
            closed = redraws(page)
            opening = open_first_rank(page)
            opened = redraws(page)
            assert page.get_by_role("alert").count() == 0, page.get_by_role("alert").inner_text()
            peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())
            megabytes = int(peak[0]) * 1024 / 1e6
        finally:
            page.close()
            server.kill()
    print(
        f"| `{name}` | {first:.2f} s | {closed:.0f} ms | {opening:.2f} s | {opened:.0f} ms"
        f" | {megabytes:.0f} MB |",
        flush=True,
    )
    is_quick = first <= WORKLOADS[name][1] and max(closed, opened) <= MAX_REDRAW_MS
    return is_quick and megabytes < MAX_MEGABYTES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the folder of rocpd and rocpd-generate")
    parser.add_argument("folder", type=Path, help="where the profiles are kept")
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    arguments = parser.parse_args()

    print("| Input | First timeline | 95% of redraws | Opening a rank | 95% after that | Server |")
    print("| --- | --- | --- | --- | --- | --- |")
    missed = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        for name in arguments.only:
            folder = arguments.folder / name
            generated(arguments.programs, folder, WORKLOADS[name][0])
            if not measure(browser, arguments.programs / "rocpd", name, folder):
                missed.append(name)
    if missed:
        sys.exit(f"missed an aim: {', '.join(missed)}")


if __name__ == "__main__":
    main()
