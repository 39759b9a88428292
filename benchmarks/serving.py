"""Load `kbqa serve` with concurrent clients, beside the same pipeline answering batches in process. Linux only."""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from http.client import HTTPConnection
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from accuracy import sample
from public_sets import SETS

from kbqa.pipelines import Pipeline

WARM_UP_SECONDS = 8  # the pipeline in process has seen every question before it is timed, too


def essence(answer: dict[str, Any]) -> tuple[str, list[str]]:
    return answer["status"], sorted(value["value"] for value in answer["answers"])


class Rate(NamedTuple):
    """Questions a second. By CPU time, a busy machine disturbs it less."""

    by_clock: float
    by_cpu: float


def in_process(pipeline: Pipeline, questions: list[str], explain: bool, seconds: float) -> Rate:
    """In large batches, with the JSON that the server would send."""
    started, cpu, done = time.perf_counter(), time.process_time(), 0
    while time.perf_counter() - started < seconds:
        done += len([json.dumps(answer.to_json(explain)) for answer in pipeline.ask_many(questions)])
    return Rate(done / (time.perf_counter() - started), done / (time.process_time() - cpu))


def family(pid: int) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [pid, *(member for listed in lists for child in listed.read_text().split() for member in family(int(child)))]


def megabytes(pid: int) -> float:
    """The memory of a process and its descendants, with shared pages counted once and mapped files left out."""
    sizes = (re.search(r"Pss_Anon:\s+(\d+)", Path(f"/proc/{each}/smaps_rollup").read_text()) for each in family(pid))
    return sum(int(size[1]) for size in sizes if size) / 1024


def cpu_seconds(pid: int, processes: int | None = None) -> float:
    """Of a process and then its descendants, up to that many in all."""
    fields = (Path(f"/proc/{each}/stat").read_text().rpartition(")")[2].split() for each in family(pid)[:processes])
    return sum(int(ticks) for each in fields for ticks in each[11:13]) / os.sysconf("SC_CLK_TCK")


def load(server: subprocess.Popen[str], questions: list[str], expected: list[Any], options: argparse.Namespace) -> Rate:
    """Print how the server fares."""
    assert server.stderr
    port = next(int(line.rpartition(":")[2]) for line in server.stderr if "Serving on" in line)
    turns, latencies, errors, different = count(), [], [], set()

    def client(seconds: float) -> None:
        connection, end = HTTPConnection("127.0.0.1", port), time.perf_counter() + seconds
        while (sent := time.perf_counter()) < end:
            at = next(turns) % len(questions)
            body = json.dumps({"question": questions[at], "explain": not options.brief}).encode()
            connection.request("POST", "/ask", body, {"Content-Type": "application/json"})
            response = connection.getresponse()
            answer = json.load(response)
            latencies.append(1000 * (time.perf_counter() - sent))
            if response.status != 200:
                errors.append(answer)
            elif essence(answer) != expected[at]:
                different.add(questions[at])

    with ThreadPoolExecutor(options.clients) as threads:
        list(threads.map(client, [WARM_UP_SECONDS] * options.clients))
        latencies.clear()
        own = cpu_seconds(server.pid, 1)
        started, cpu = time.perf_counter(), cpu_seconds(server.pid)
        clients, memory = [threads.submit(client, options.seconds) for _ in range(options.clients)], []
        while wait(clients, options.seconds / 6).not_done:
            memory.append(f"{megabytes(server.pid):.0f}")
        for finished in clients:
            finished.result()
    rate, percentiles = len(latencies) / (time.perf_counter() - started), statistics.quantiles(latencies, n=100)
    print(f"served, {options.clients} clients: {rate:.0f} questions/s, {len(errors)} errors in {len(latencies):,}")
    print(f"latency: median {percentiles[49]:.0f} ms, 99th percentile {percentiles[98]:.0f} ms")
    print(f"answered otherwise than in sequence: {len(different)}", *sorted(different)[:3], sep="\n  ")
    own = cpu_seconds(server.pid, 1) - own
    print(f"CPU of the process that talks to the clients: {1000 * own / len(latencies):.2f} ms a request")
    print(f"memory over the run: {', '.join(memory)} MB")
    return Rate(rate, len(latencies) / (cpu_seconds(server.pid) - cpu))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--set", choices=SETS, default="metaqa1")
    parser.add_argument("--questions", type=int, default=1000)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--brief", action="store_true", help="skip steps and evidence on both sides")
    options = parser.parse_args()
    task = next(SETS[options.set](options.data))
    questions = [example.question.text for example in sample(task.train, options.questions)]
    with tempfile.TemporaryDirectory() as directory:
        with Pipeline.from_graph(task.graph, directory) as pipeline:
            expected = [essence(pipeline.ask(question).to_json(explain=False)) for question in questions]
            batched = in_process(pipeline, questions, not options.brief, options.seconds / 4)
        print(f"in process, in batches: {batched.by_clock:.0f} questions/s, {batched.by_cpu:.0f} a CPU-second")
        command = ["serve", "-w", directory, "--port", "0", "--workers", str(options.workers)]
        server = subprocess.Popen(
            [sys.executable, "-m", "kbqa.pipelines.cli", *command], stderr=subprocess.PIPE, text=True
        )
        try:
            served = load(server, questions, expected, options)
            by_clock, by_cpu = served.by_clock / batched.by_clock, served.by_cpu / batched.by_cpu
            print(
                f"served / in process: {by_clock:.0%} by the clock, {by_cpu:.0%} by the CPU time of all its processes"
            )
        finally:
            server.terminate()
            server.wait()


if __name__ == "__main__":
    main()
