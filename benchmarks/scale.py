#!/usr/bin/env python3
"""Measures whole jobs: thousands of ranks, S3, and workers. Everything runs on loopback."""

from __future__ import annotations

import argparse
import asyncio
import contextlib
import os
import secrets
import socket
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from measure import quickest, run

RUNS = 3
BY_NAME = "SELECT name, count(*), sum(duration) FROM {} GROUP BY name"
BY_RECORDING = {
    "kernel_launches": ["query", "--query", "SELECT sum(queue_ns) FROM kernel_launches"],
    "analyze launches": ["analyze", "launches"],
    "analyze ranges": ["analyze", "ranges"],
}


@contextlib.contextmanager
def server(command: Sequence[str | Path], **variables: str) -> Iterator[subprocess.Popen[str]]:
    environment = {**os.environ, **variables}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            yield process
        finally:
            process.kill()


def ranks(rocpd: Path, folder: Path) -> None:
    """Summarises a tenth of the folder's ranks and then all, with 256 file descriptors."""
    files = sorted(folder.rglob("*.db"))
    times = []
    for inputs in files[: len(files) // 10], files:
        limited = ["sh", "-c", 'ulimit -n 256 && exec "$@"', "sh"]
        best = quickest([*limited, rocpd, "summary", "-i", *inputs], runs=3)
        print(f"{len(inputs)} ranks: {best.seconds:.2f} s, {best.megabytes:.0f} MB")
        times.append(best.seconds)
    print(f"ten times the ranks: {times[1] / times[0]:.1f} times the time")


def memory(rocpd: Path, folder: Path) -> None:
    """Compares joins over a tenth of the ranks and over all, and runs them with a limit of 256M."""
    files = sorted(folder.rglob("*.db"))
    for name, words in {**BY_RECORDING, "summary": ["summary"], "analyze": ["analyze"]}.items():
        tenth = run([rocpd, *words, "-i", *files[: max(1, len(files) // 10)]])
        whole = run([rocpd, *words, "-i", folder])
        limited = run([rocpd, *words, "-i", folder, "--memory-limit", "256M"])
        print(
            f"{name}: {whole.seconds:.2f} s and {whole.megabytes:.0f} MB, which is "
            f"{whole.seconds / tenth.seconds:.1f} and {whole.megabytes / tenth.megabytes:.1f} times "
            f"a tenth's; with the limit {limited.seconds:.2f} s and {limited.megabytes:.0f} MB"
        )


def views(rocpd: Path, folder: Path) -> None:
    """Creates and queries a chain of 40 views, and one of 400."""
    for count in 40, 400:
        with tempfile.NamedTemporaryFile("w") as script:
            print("CREATE VIEW v0 AS SELECT duration FROM kernels LIMIT 1;", file=script)
            for n in range(count):
                link = f"CREATE VIEW v{n + 1} AS SELECT duration + 1 AS duration FROM v{n};"
                print(link, file=script, flush=True)
            words = ["--script", script.name, "--query", f"SELECT * FROM v{count}"]
            print(f"{count} views: {quickest([rocpd, 'query', '-i', folder, *words]).seconds:.2f} s")


class Relay:
    """Delays each request on its way to a server, and counts what comes back."""

    def __init__(self, server_port: int, delay: float) -> None:
        self.server_port, self.delay = server_port, delay
        self.requests = self.bytes = self.waiting = self.most_waiting = 0
        loop = asyncio.new_event_loop()
        listening = loop.run_until_complete(asyncio.start_server(self.serve, "127.0.0.1", 0))
        self.port = listening.sockets[0].getsockname()[1]
        threading.Thread(target=loop.run_forever, daemon=True).start()

    async def serve(self, requests: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        replies, upstream = await asyncio.open_connection("127.0.0.1", self.server_port)
        replying = asyncio.ensure_future(self.reply(replies, client))
        with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
            while request := await requests.readuntil(b"\r\n\r\n"):
                self.requests, self.waiting = self.requests + 1, self.waiting + 1
                self.most_waiting = max(self.most_waiting, self.waiting)
                await asyncio.sleep(self.delay)
                self.waiting -= 1
                upstream.write(request)
        replying.cancel()
        upstream.close()
        client.close()

    async def reply(self, replies: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        with contextlib.suppress(ConnectionError):
            while data := await replies.read(1 << 20):
                self.bytes += len(data)
                client.write(data)
                await client.drain()


def s3(rocpd: Path, folder: Path) -> None:
    """Summarises the folder's kernels from MinIO, without and with 30 ms more for each request."""
    tools = os.environ.get("ROCPD_TEST_TOOLS", Path(__file__).parents[1] / ".tools")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    key, secret, address = "benchmark", secrets.token_hex(), f"127.0.0.1:{port}"
    put = [
        "curl",
        "-sf",
        "-X",
        "PUT",
        "--aws-sigv4",
        "aws:amz:us-east-1:s3",
        "-u",
        f"{key}:{secret}",
    ]
    put += ["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
    settings = {"MINIO_ROOT_USER": key, "MINIO_ROOT_PASSWORD": secret}
    settings |= {"MINIO_BROWSER": "off", "MINIO_UPDATE": "off"}
    minio = [f"{tools}/minio/bin/minio", "server", "--quiet", "--address", address]
    files = sorted(folder.rglob("*.db"))
    size = sum(file.stat().st_size for file in files)
    with tempfile.TemporaryDirectory() as data, server([*minio, data], HOME=data, **settings):
        run([*put, "--retry", "30", "--retry-delay", "1", "--retry-all-errors", f"{address}/job"])
        for number, file in enumerate(files):
            run([*put, "-T", file, f"{address}/job/{number}.db"])
        for delay in 0.0, 0.03:
            relay = Relay(port, delay)
            ours = run(
                [rocpd, "summary", "-i", "s3://job/", "--region-categories", "KERNEL"],
                AWS_ENDPOINT_URL_S3=f"http://127.0.0.1:{relay.port}",
                AWS_ACCESS_KEY_ID=key,
                AWS_SECRET_ACCESS_KEY=secret,
                AWS_SESSION_TOKEN="",
            )
            print(
                f"+{delay * 1000:.0f} ms: {ours.seconds:.2f} s, {ours.megabytes:.0f} MB of memory, "
                f"{relay.bytes / 1e6:.0f} of {size / 1e6:.0f} MB fetched ({relay.bytes / size:.1%}), "
                f"{relay.requests} requests, up to {relay.most_waiting} delayed at once. "
                f"One at a time, their delays would add {relay.requests * delay:.1f} s"
            )


def cpu_seconds(process: subprocess.Popen[str]) -> float:
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def workers(rocpd: Path, folder: Path) -> None:
    """Shows how much of a query's CPU time moves to two workers, and how much stays."""
    token = {"ROCPD_CLUSTER_TOKEN": secrets.token_hex()}
    with contextlib.ExitStack() as stack:
        started = [stack.enter_context(server([rocpd, "worker"], **token)) for _ in range(2)]
        addresses = ",".join(it.stdout.readline().strip() for it in started if it.stdout)
        for name, words in {
            "kernels by name": ["query", "--query", BY_NAME.format("kernels")],
            "regions by name": ["query", "--query", BY_NAME.format("regions")],
            "summary": ["summary"],
            **BY_RECORDING,
            "analyze": ["analyze"],
        }.items():
            command: list[str | Path] = [rocpd, *words, "-i", folder]
            before = [cpu_seconds(worker) for worker in started]
            # In turns, as a machine's speed drifts.
            with_workers = [*command, "--workers", addresses]
            turns = [(run(command), run(with_workers, **token)) for _ in range(RUNS)]
            alone, spread = (min(runs, key=lambda it: it.cpu_seconds) for runs in zip(*turns))
            used = [f"{(cpu_seconds(it) - cpu) / RUNS:.2f}" for it, cpu in zip(started, before)]
            print(
                f"{name}: alone {alone.seconds:.2f} s ({alone.cpu_seconds:.2f} s CPU); "
                f"with workers {spread.seconds:.2f} s ({spread.cpu_seconds:.2f} s CPU in the client, "
                f"{' + '.join(used)} in the workers)"
            )


def main() -> None:
    benchmarks = {benchmark.__name__: benchmark for benchmark in (ranks, memory, views, s3, workers)}
    parser = argparse.ArgumentParser(description=__doc__)
    described = " ".join(f"{name}: {benchmark.__doc__}" for name, benchmark in benchmarks.items())
    parser.add_argument("benchmark", choices=benchmarks, help=described)
    parser.add_argument("rocpd", type=Path, help="the program to measure")
    parser.add_argument("folder", type=Path, help="a profile, such as rocpd-generate writes")
    arguments = parser.parse_args()
    benchmarks[arguments.benchmark](arguments.rocpd.resolve(), arguments.folder)


if __name__ == "__main__":
    main()
