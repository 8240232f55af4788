"""Requests per second and latency of `autoens serve`, with concurrent clients on loopback.

python benchmarks/serving.py churn.autoens churn.csv
"""

import argparse
import http.client
import itertools
import socket
import subprocess
import sysconfig
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

import autoens

HOST = "127.0.0.1"
DISTINCT_REQUESTS = 200
WARM_UP_SECONDS = 1.0
START_UP_SECONDS = 120.0


def request_bodies(model: Path, data: Path, rows: int) -> list[bytes]:
    used = [name for name, kind in autoens.load(model).kinds.items() if kind != "ignored"]
    table = autoens.read_table(data)[used]
    samples = (table.sample(rows, replace=True, random_state=seed) for seed in range(DISTINCT_REQUESTS))
    splits = (sample.to_json(orient="split", index=False, date_format="iso") for sample in samples)
    return [f'{{"dataframe_split": {split}}}'.encode() for split in splits]


@contextmanager
def serving(model: Path) -> Iterator[int]:
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen([Path(sysconfig.get_path("scripts"), "autoens"), "serve", model, f"--port={port}"]) as server:
        try:
            give_up = time.time() + START_UP_SECONDS
            while not is_listening(port):
                if server.poll() is not None or time.time() > give_up:
                    raise SystemExit("the server did not start")
                time.sleep(0.2)
            yield port
        finally:
            server.terminate()


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def client(port: int, bodies: list[bytes], seconds: float) -> list[tuple[float, bool]]:
    """Send one request after another. Each gives its seconds, and whether it was answered well."""
    results, end = [], time.perf_counter() + seconds
    with closing(http.client.HTTPConnection(HOST, port, timeout=60)) as connection:
        for body in itertools.cycle(bodies):
            sent = time.perf_counter()
            if sent > end:
                break
            try:
                connection.request("POST", "/invocations", body, {"Content-Type": "application/json"})
                response = connection.getresponse()
                answered = b"predictions" in response.read() and response.status == 200
            except OSError, http.client.HTTPException:
                connection.close()
                answered = False
            results.append((time.perf_counter() - sent, answered))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--rows", type=int, default=1, help="in each request")
    parser.add_argument("--seconds", type=float, default=15)
    options = parser.parse_args()

    bodies = request_bodies(options.model, options.data, options.rows)
    with serving(options.model) as port, ThreadPoolExecutor(options.clients) as pool:
        client(port, bodies, WARM_UP_SECONDS)
        started = time.perf_counter()
        clients = [pool.submit(client, port, bodies, options.seconds) for _ in range(options.clients)]
        results = [result for finished in clients for result in finished.result()]
        elapsed = time.perf_counter() - started

    median, p99 = np.percentile([1000 * seconds for seconds, _ in results], [50, 99])
    errors = sum(not answered for _, answered in results)
    print(
        f"{options.clients} clients, {options.rows} row(s) a request: {len(results) / elapsed:.0f} requests/s, "
        f"median {median:.0f} ms, p99 {p99:.0f} ms, {errors} errors in {len(results)}"
    )
    raise SystemExit(errors > 0)


if __name__ == "__main__":
    main()
