"""Services, workers and a NATS server on loopback, and a client of their jobs."""

import copy
import json
import random
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from product import BINARY

Json = dict[str, Any]

NATS_SERVER = shutil.which("nats-server") or "/usr/sbin/nats-server"


class Process:
    def __init__(self, *command: object) -> None:
        self.command = [str(word) for word in command]
        self.start()

    def start(self) -> None:
        # Without the user's SNELL_* variables.
        self.running = subprocess.Popen(self.command, stderr=subprocess.DEVNULL, env={})

    def kill(self) -> None:
        self.running.kill()
        self.running.wait()

    def seconds(self) -> float:
        """Its processor time so far, by the clock that Linux's `clock_getcpuclockid` names."""
        return time.clock_gettime(~self.running.pid << 3 | 2)


class Service(Process):
    def __init__(self, *flags: str) -> None:
        self.port = free_port()
        self.headers: dict[str, str] = {}
        super().__init__(BINARY, "serve", f"--bind=127.0.0.1:{self.port}", *flags)

    def with_key(self, api_key: str) -> "Service":
        """Another client of the same process."""
        client = copy.copy(self)
        client.headers = {"Authorization": f"Bearer {api_key}"}
        return client

    def call(self, path: str, body: bytes | None = None, key: str | None = None) -> tuple[int, bytes]:
        """The status is 0 where no reply came."""
        connection = HTTPConnection("127.0.0.1", self.port, timeout=120)
        with suppress(OSError, HTTPException):
            headers = self.headers | ({"Idempotency-Key": key} if key else {})
            connection.request("POST" if body else "GET", path, body, headers)
            response = connection.getresponse()
            return response.status, response.read()
        return 0, b""

    def insist(self, path: str, body: bytes | None = None, key: str | None = None) -> bytes:
        """Retries while the service or its store is away."""
        for _ in patiently(path):
            status, reply = self.call(path, body, key)
            if status not in (0, 503):
                break
        if status >= 300:
            raise RuntimeError(reply)
        return reply

    def submit(self, body: bytes, key: str | None = None) -> str:
        return f"/v1/jobs/{json.loads(self.insist('/v1/jobs', body, key))['id']}"

    def is_done(self, job: str) -> bool:
        return bool(json.loads(self.insist(job))["status"] == "done")

    def pages(self, job: str) -> list[bytes]:
        """Waits for the job. Parses only the head of each page, so that a timing is the service's."""
        wait_for(job, lambda: self.is_done(job))
        pages, offset = [], 0
        while offset is not None:
            pages.append(self.insist(f"{job}/results?offset={offset}&limit=100000"))
            offset = json.loads(pages[-1].split(b',"results"', 1)[0] + b"}").get("next_offset")
        return pages


class Cluster:
    """On SQLite, or on a NATS server of its own."""

    def __init__(self, folder: Path, nats: bool) -> None:
        self.folder, self.flag = folder, f"--data={folder}"
        self.processes: list[Process] = []
        if nats:
            port = free_port()
            self.flag = f"--nats=nats://127.0.0.1:{port}"
            self.processes.append(Process(NATS_SERVER, "-js", "-sd", folder, "-a", "127.0.0.1", "-p", port))

    def serve(self, *flags: str) -> Service:
        service = Service(self.flag, *flags, *([] if "--threads" in "".join(flags) else ["--threads=1"]))
        self.processes.append(service)
        wait_for("the service", lambda: service.call("/ready")[0] == 200)
        return service

    def work(self) -> Process:
        self.processes.append(Process(BINARY, "worker", self.flag, "--threads=1"))
        return self.processes[-1]

    def stored_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.folder.rglob("*") if path.is_file())


@contextmanager
def cluster(nats: bool, under: str | None = None) -> Iterator[Cluster]:
    """By default under the build folder, since a temporary folder may be in memory."""
    with TemporaryDirectory(dir=under or BINARY.parent) as folder:
        started = Cluster(Path(folder), nats)
        try:
            yield started
        finally:
            for process in started.processes:
                process.kill()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def patiently(what: str) -> Iterator[None]:
    deadline = time.monotonic() + 300
    while time.monotonic() < deadline:
        yield
        time.sleep(0.02)
    raise TimeoutError(what)


def wait_for(what: str, condition: Callable[[], bool]) -> None:
    for _ in patiently(what):
        if condition():
            return


def without_timings(pages: list[bytes]) -> list[Json]:
    results: list[Json] = [result for page in pages for result in json.loads(page)["results"]]
    for result in results:
        del result["result"]["cost"]
    return results


def book(vanilla: int, sampled: int, seed: int = 0) -> bytes:
    """American puts on one asset and Bermudan max-calls on two, shuffled, at the default accuracy."""
    draw = random.Random(seed)
    put = {"right": "put", "exercise": "american"}
    max_call = {"right": "call", "on": "max", "exercise": "bermudan", "exercise_count": 9}
    kinds = [(put, ["A"])] * vanilla + [(max_call, ["A", "B"])] * sampled
    draw.shuffle(kinds)
    items = [
        {
            "id": number,
            "assets": assets,
            "contract": kind | {"strike": draw.randint(80, 120), "maturity": round(draw.uniform(0.5, 3), 3)},
        }
        for number, (kind, assets) in enumerate(kinds)
    ]
    quotes = [{"name": name, "spot": 100, "volatility": 0.2, "dividend_yield": 0.1} for name in "AB"]
    return json.dumps({"market": {"rate": 0.05, "correlation": 0, "assets": quotes}, "items": items}).encode()
