"""What reading text and pictures costs `kbqa serve`, and what it does to questions on the graph. Linux only."""

import argparse
import statistics
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice
from pathlib import Path
from typing import Any

import httpx
from serving import cpu_seconds, megabytes

from kbqa.demo import DEMO_QUESTIONS
from kbqa.vision.images import ImageFolder, image_bytes

TEXT = " ".join(f"Depot {number} was opened in {1950 + number} and holds {7 * number} lorries." for number in range(25))
PICTURES = {
    "rendered": ("clevr/images_train.zip", ("How many cubes are there?", "What color is the large sphere?")),
    "photograph": ("gqa/images.zip", ("Is there a person?", "What color is the shirt?")),
}


def ask(client: httpx.Client, question: str, **files: Any) -> float:
    """The milliseconds that it took."""
    started = time.perf_counter()
    if files:
        client.post("/ask/upload", data={"question": question}, files=files).raise_for_status()
    else:
        client.post("/ask", json={"question": question}).raise_for_status()
    return 1000 * (time.perf_counter() - started)


def beside_text(client: httpx.Client, seconds: float, readers: int) -> None:
    done, numbers = threading.Event(), count()

    def read() -> list[float]:
        turns = iter(done.is_set, True)
        return [ask(client, f"When was depot {next(numbers) % 25} opened?", text=("d.txt", TEXT)) for _ in turns]

    with ThreadPoolExecutor() as threads:
        reading = [threads.submit(read) for _ in range(readers)]
        end, times = time.perf_counter() + seconds, []
        while time.perf_counter() < end:
            times += [ask(client, question) for question in DEMO_QUESTIONS]
        done.set()
        read_in = [each for some in reading for each in some.result()]
    text = f"; text questions: median {statistics.median(read_in):.0f} ms" if read_in else ""
    print(f"graph, beside {readers} clients with text: median {statistics.median(times):.0f} ms{text}")


def twice(client: httpx.Client, pid: int, path: Path, questions: tuple[str, str]) -> list[float]:
    """The server's median CPU milliseconds for the first and the second question about a picture."""
    costs = []
    for file in islice(ImageFolder(path).files.values(), 7):
        for question in questions:
            before = cpu_seconds(pid)
            ask(client, question, image=image_bytes(file))
            costs.append(1000 * (cpu_seconds(pid) - before))
    return [statistics.median(costs[first::2]) for first in (2, 3)]  # the first picture loads the models


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--seconds", type=float, default=8)
    options = parser.parse_args()
    command = [sys.executable, "-m", "kbqa.pipelines.cli", "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            url = next(line.split()[-1] for line in server.stderr if "Serving on" in line)
            client = httpx.Client(base_url=url, timeout=None, trust_env=False)
            beside_text(client, options.seconds, 0)
            print(f"memory with the graph alone: {megabytes(server.pid):.0f} MB")
            print(f"first question on text: {ask(client, 'What is a depot?', text=('d.txt', TEXT)):.0f} ms")
            beside_text(client, options.seconds, 4)
            print(f"memory with the text reasoners: {megabytes(server.pid):.0f} MB")
            for kind, (name, questions) in PICTURES.items():
                first, second = twice(client, server.pid, options.data / name, questions)
                print(f"{kind}: {first:.0f} CPU-ms for the first question, {second:.0f} for the second")
            print(f"memory with the picture reasoners too: {megabytes(server.pid):.0f} MB")
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
