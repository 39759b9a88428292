"""Answering speed beside the bare encoder, through Python and the command line, in wall time."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from accuracy import sample
from encoder import stock_encoder
from public_sets import SETS

from kbqa.pipelines import Pipeline
from kbqa.scoring.encoder import DEFAULT_ENCODER, load_encoder

KBQA = str(Path(sys.executable).with_name("kbqa"))
_BARE_START = f"""
import torch, transformers as t
inputs = t.AutoTokenizer.from_pretrained({DEFAULT_ENCODER!r}, local_files_only=True)("Who?", return_tensors="pt")
t.AutoModel.from_pretrained({DEFAULT_ENCODER!r}, local_files_only=True)(**inputs)
"""


def seconds(call: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - started


def command_seconds(*command: str, runs: int = 3) -> float:
    return min(seconds(partial(subprocess.run, command, check=True, capture_output=True)) for _ in range(runs))


def time_set(name: str, data: Path, count: int) -> None:
    """Every question is asked once, so its words are as new to the pipeline as a user's would be."""
    stock, ours = stock_encoder(DEFAULT_ENCODER, torch.device("cpu")), load_encoder().encode
    alone, batched = [], np.zeros(4)
    for task in SETS[name](data):
        texts = [example.question.text for example in sample(task.test, count)]
        singly, together = texts[: min(len(texts) // 2, 300)], texts[min(len(texts) // 2, 300) :]
        with Pipeline.from_graph(task.graph) as qa:
            for call in (qa.ask_many, stock, ours):
                call([example.question.text for example in task.train[:50]] + ["What's this?"])
            alone += [[seconds(call, [text]) for call in (qa.ask_many, stock, ours)] for text in singly]
            batched += [*(seconds(call, together) for call in (qa.ask_many, stock, ours)), len(together)]
    (asked, bare, fast), slowest = 1_000 * np.median(alone, 0), 1_000 * np.percentile(np.array(alone)[:, 0], 99)
    print(f"{name}, one question: median {asked:.1f} ms, 99th percentile {slowest:.1f} ms")
    print(f"  stock encoder {bare:.1f} ms: {asked / bare:.1f} and {slowest / bare:.1f} times")
    print(f"  kbqa's encoder {fast:.1f} ms: {asked / fast:.1f} and {slowest / fast:.1f} times")
    rate, bare, fast = batched[3] / batched[:3]
    print(f"{name}, batched: {rate:.0f} a second; {rate / bare:.0%} of the stock encoder, {rate / fast:.0%} of kbqa's")


def time_commands(data: Path, count: int) -> None:
    (task,) = SETS["metaqa1"](data)
    with tempfile.TemporaryDirectory() as folder:
        workspace, questions = f"{folder}/workspace", Path(folder) / "questions.jsonl"
        questions.write_text(
            "".join(json.dumps({"question": e.question.text}) + "\n" for e in sample(task.test, count))
        )
        Pipeline.from_graph(task.graph, workspace).close()
        cold = command_seconds(KBQA, "ask", "-w", workspace, task.test[0].question.text)
        whole = command_seconds(KBQA, "ask", "-w", workspace, "--file", str(questions), "--json", runs=1)
    helped, imported = command_seconds(KBQA, "--help"), command_seconds(sys.executable, "-c", "import torch")
    bare = command_seconds(sys.executable, "-c", _BARE_START)
    print(f"kbqa --help {helped:.2f} s, import torch {imported:.2f} s: {helped / imported:.2f}")
    print(f"cold kbqa ask {cold:.2f} s, bare encoder start {bare:.2f} s: {cold / bare:.2f}")
    print(f"kbqa ask --file --json, with steps and evidence: {count / (whole - cold):.0f} a second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["metaqa1", "freebase", "geo880", "spider", "metaqa2", "commands"])
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--questions", type=int, default=2_300)
    arguments = parser.parse_args()
    for name in arguments.sets:
        (time_commands if name == "commands" else partial(time_set, name))(arguments.data, arguments.questions)


if __name__ == "__main__":
    main()
