"""Sweeps a loopback mock registry, then kills a second sweep half-way and resumes it.

    python3 bench/sweep.py [--binary PATH] [--count N]

It runs on Linux, and fails on a wrong status, a missed bound or a resumed report that differs.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from programs import ROOT, Programs

JOBS = 32
TIMEOUT_SECONDS = 2
MAX_MB = 200
# For each kind of entry: how many in a hundred, and the status that it must get.
MIX = {
    "ok": (55, "ok"),
    "package": (15, "skipped"),
    "locked": (10, "auth"),
    "slow": (5, "ok"),
    "dead": (5, "failed"),
    "garbage": (3, "failed"),
    "unversioned": (2, "ok"),
    "sloppy": (2, "ok"),
    "hung": (2, "failed"),
    "junk": (1, "failed"),
}
KINDS = [kind for kind, (share, _) in MIX.items() for _ in range(share)]


@contextmanager
def running(command: list[str]) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for_lines(path: Path, lines: int, writer: subprocess.Popen[bytes]) -> None:
    while not path.exists() or path.read_bytes().count(b"\n") < lines:
        if writer.poll() is not None:
            sys.exit(f"{writer.args!r} ended early")
        time.sleep(0.1)


def measure(programs: Programs, command: list[str], report: Path) -> tuple[float, float, Any]:
    """Seconds, peak megabytes, and the servers without their times."""
    reports = [f"--report=json={report}", f"--report=html={report}.html"]
    line = [programs.native("measure"), *command, *reports]
    done = subprocess.run(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False)
    nanoseconds, kibibytes = map(int, done.stderr.split()[-2:])
    servers = json.loads(report.read_text())["servers"]
    for server in servers:
        server.pop("startupMs", None)
    return nanoseconds / 1e9, kibibytes * 1024 / 1e6, servers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, metavar="PATH")
    parser.add_argument("--count", type=int, default=10_000, metavar="N")
    options = parser.parse_args()
    programs, count = Programs(options.binary), options.count
    with tempfile.TemporaryDirectory() as folder:
        port, journal, report = (Path(folder, name) for name in ("port", "journal", "report"))
        mock = [sys.executable, "-S", str(ROOT / "fixtures/servers/registry.py"), f"--http={port}"]
        with running([*mock, f"--count={count}", f"--kinds={','.join(KINDS)}"]) as registry:
            wait_for_lines(port, 1, registry)
            sweep = [programs.ours, "sweep", f"--registry=http://127.0.0.1:{int(port.read_text())}"]
            sweep += ["--allow-private", f"--jobs={JOBS}", f"--per-host={JOBS}"]
            sweep += [f"--timeout-ms={TIMEOUT_SECONDS * 1000}"]
            seconds, megabytes, whole = measure(programs, sweep, report)
            sweep.append(f"--resume={journal}")
            with running(sweep) as doomed:
                wait_for_lines(journal, count // 2, doomed)
            resumed_seconds, resumed_megabytes, resumed = measure(programs, sweep, report)

    bound = count * TIMEOUT_SECONDS / JOBS
    expected = [MIX[KINDS[index % len(KINDS)]][1] for index in range(count)]
    checks = {
        "every status is right": [server["status"] for server in whole] == expected,
        f"under {MAX_MB} MB": max(megabytes, resumed_megabytes) < MAX_MB,
        f"within entries x timeout / jobs, {bound:.0f} s": seconds < bound,
        "the resumed report is the same": resumed == whole,
    }
    print(f"{count:,} entries, {len(os.sched_getaffinity(0))} cores, load {os.getloadavg()[0]:.1f}")
    print(f"whole: {seconds:.1f} s, {megabytes:.0f} MB")
    print(f"resumed half-way: {resumed_seconds:.1f} s, {resumed_megabytes:.0f} MB")
    for claim, holds in checks.items():
        print("yes" if holds else "NO ", claim)
    sys.exit(not all(checks.values()))


main()
