"""Times every feature through Python, the command line and HTTP, beside the time that it cannot do without."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import httpx
from answering import KBQA, command_seconds, seconds, time_commands
from jobs import FEATURES, Job
from meter import metered

from kbqa.pipelines.server.limits import MAX_QUESTIONS_PER_REQUEST


@contextmanager
def serving(workspace: Path) -> Iterator[httpx.Client]:
    command = [KBQA, "serve", "-w", workspace, "--port", "0", "--timeout", "600"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(line.split()[-1] for line in server.stderr if "Serving on" in line)
            with httpx.Client(base_url=url, timeout=None) as client:
                yield client
        finally:
            server.terminate()


def post(client: httpx.Client, lines: list[dict]) -> None:
    for start in range(0, len(lines), MAX_QUESTIONS_PER_REQUEST):
        body = {"questions": lines[start : start + MAX_QUESTIONS_PER_REQUEST], "explain": False}
        client.post("/ask/batch", json=body).raise_for_status()


def time_feature(jobs: Iterator[Job], interfaces: list[str]) -> None:
    with ExitStack() as servers:
        clients: dict[Path, httpx.Client] = {}
        for job in jobs:
            with metered() as meter:
                python = seconds(job.python)
            limit = seconds(job.limit) if job.limit else meter.seconds
            command = http = None
            if job.command and "command" in interfaces:
                command = command_seconds(KBQA, *map(str, job.command), runs=1)
            if job.request and "http" in interfaces:
                workspace, warming, lines = job.request
                if workspace not in clients:
                    clients[workspace] = servers.enter_context(serving(workspace))
                post(clients[workspace], warming)
                http = seconds(partial(post, clients[workspace], lines))
            shown = " | ".join("" if each is None else f"{each:.3g}" for each in (limit, python, command, http))
            print(f"| {job.name} | {shown} | {python / limit:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", nargs="*", help=f"some of {', '.join(FEATURES)} and start; all by default")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--interfaces", nargs="*", choices=["command", "http"], default=["command", "http"])
    parser.add_argument("--device", help="cpu, cuda or mps; by default the best present")
    arguments = parser.parse_args()
    if unknown := set(arguments.features) - {*FEATURES, "start"}:
        sys.exit(f"There is no feature called {min(unknown)}.")
    if arguments.device:
        os.environ["KBQA_DEVICE"] = arguments.device
    print("| Job, and its size | Limit, s | Python | Command | HTTP | Python ÷ limit |\n|---|---|---|---|---|---|")
    for name in arguments.features or [*FEATURES, "start"]:
        if name == "start":
            time_commands(arguments.data, 1_000)
            continue
        with tempfile.TemporaryDirectory() as scratch:
            time_feature(FEATURES[name](arguments.data, Path(scratch)), arguments.interfaces)


if __name__ == "__main__":
    main()
