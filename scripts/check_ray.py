"""Check sweeps on a two-node Ray cluster against local processes. Run it with `make check-ray`.

Neither node can see the sweep's folder, where its data lies. One worker is killed in mid-trial, and in a
second sweep a whole node is.
"""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from json import loads
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

if [name for _, name in socket.if_nameindex()] != ["lo"]:
    sys.exit("Ray looks up outside addresses, so run this through make check-ray, which cuts it off")
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"

HEAD, SECOND = "127.0.0.2", "127.0.0.3"  # Ray would swap 127.0.0.1 for the machine's outward address
BIN, ADDRESS = Path(sys.executable).parent, f"{HEAD}:6379"
SWEEP = """
preset = "hedging-history"
seeds = [0, 1]
set = { "data.file" = "prices.csv", "agent.timesteps" = 100_000 }
grid = { agent = ["td", "fitted-q"], "env.action_scheme" = ["gap", "no such scheme"] }
"""


def start_node(hidden: Path, host: str, *options: str) -> subprocess.Popen[bytes]:
    """A node of one core, to which the folder `hidden` looks empty."""
    hide = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', hidden]
    own = ["--block", "--num-cpus=1", f"--node-ip-address={host}", "--object-store-memory=100000000"]
    command = [*hide, BIN / "ray", "start", *own, *options]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd="/")


def until(condition: Callable[[], Any], what: str) -> Any:
    for _ in range(2400):
        if found := condition():
            return found
        time.sleep(0.05)
    sys.exit(f"gave up waiting for {what}")


def listening() -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HEAD, 6379)) == 0


def family(pid: int) -> list[int]:
    """A process and all that it has started."""
    try:
        children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
    except OSError:
        return []
    return [pid, *(each for child in children.split() for each in family(int(child)))]


def busy_worker(node: subprocess.Popen[bytes]) -> int | None:
    try:
        titles = {pid: Path(f"/proc/{pid}/cmdline").read_bytes() for pid in family(node.pid)}
    except OSError:
        return None
    return next((pid for pid, title in titles.items() if title.startswith(b"ray::_remote_job")), None)


def sweep(folder: Path, out: str, *options: str) -> dict[str, Any]:
    command = [BIN / "qdesk", "sweep", folder / "sweep.toml", "--out", folder / out, "--json", *options]
    return loads(subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=600).stdout)


def check(passed: object, claim: str) -> None:
    if not passed:
        sys.exit(f"FAILED: {claim}")
    print(f"ok: {claim}", flush=True)


with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, ThreadPoolExecutor(1) as background:
    folder = Path(scratch, "desk")
    folder.mkdir()
    (folder / "sweep.toml").write_text(SWEEP)
    prices = 100 * np.exp(np.random.default_rng(0).normal(0, 0.01, 1200).cumsum())
    pd.Series(prices, pd.bdate_range("2015-01-01", periods=1200, name="date"), name="close").to_csv(
        folder / "prices.csv"
    )
    local = sweep(folder, "local")
    check(sum("error" in row for row in local["trials"]) == 4, "locally, only the four bad trials fail")

    wrong = [BIN / "qdesk", "sweep", folder / "sweep.toml", "--out", folder / "none", "--ray", ADDRESS]
    check(subprocess.run(wrong, check=False).returncode == 2, "an address with no cluster is refused")

    head = start_node(
        folder, HEAD, "--head", "--port=6379", "--include-dashboard=false", f"--temp-dir={scratch}/ray"
    )
    until(listening, "the head node")
    second = start_node(folder, SECOND, f"--address={ADDRESS}")
    until(lambda: len(family(head.pid)) > 4 and len(family(second.pid)) > 3, "both nodes")

    running = background.submit(sweep, folder, "killed-worker", "--ray", ADDRESS)
    for node in (head, second):
        worker = until(lambda node=node: busy_worker(node), "a trial on each node")
        check(
            not any(Path(f"/proc/{worker}/root{folder}").iterdir()), "a node with no sight of the data works"
        )
    os.kill(worker, 9)
    check(running.result() == local, "with a worker killed, Ray's results equal the local ones")
    check(sweep(folder, "killed-worker", "--ray", ADDRESS)["skipped"] == 4, "finished trials are skipped")

    running = background.submit(sweep, folder, "killed-node", "--ray", ADDRESS)
    until(lambda: busy_worker(second), "a trial on the second node")
    subprocess.run(["sh", "-c", 'kill -9 "$@"', "kill", *map(str, family(second.pid))], check=False)
    check(running.result() == local, "with a node killed, Ray's results equal the local ones")
    head.terminate()
    head.wait(60)
