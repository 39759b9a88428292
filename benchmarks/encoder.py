"""The text encoder beside the stock transformers call, in CPU time, on SimpleQuestions' validation questions."""

import argparse
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from transformers import AutoModel, AutoTokenizer

from kbqa.datasets.simplequestions import read_questions
from kbqa.scoring.encoder import DEFAULT_ENCODER, TextEncoder
from kbqa.scoring.hub import model_folder

Encode = Callable[[Sequence[str]], torch.Tensor]


def stock_encoder(name: str, device: torch.device) -> Encode:
    """As sentence-transformers runs it: float32, sorted by length, 32 texts a batch."""
    folder = model_folder(name)
    tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModel.from_pretrained(folder).to(device).eval()

    @torch.inference_mode()
    def encode(texts: Sequence[str]) -> torch.Tensor:
        order, parts = torch.tensor(list(map(len, texts))).argsort(), []
        for batch in order.split(32):
            inputs = tokenizer([texts[at] for at in batch], padding=True, return_tensors="pt").to(device)
            parts.append((model(**inputs).last_hidden_state * inputs["attention_mask"][..., None]).sum(1).cpu())
        return torch.nn.functional.normalize(torch.cat(parts))[order.argsort()]

    return encode


def milliseconds(encode: Encode, batches: Sequence[Sequence[str]], clock: Callable[[], float]) -> float:
    """For one text, in the second of two rounds."""
    for _ in range(2):
        started = clock()
        for batch in batches:
            encode(batch)
    return 1_000 * (clock() - started) / sum(map(len, batches))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--encoder", default=DEFAULT_ENCODER)
    parser.add_argument("--device")
    arguments = parser.parse_args()
    path = arguments.data / "simplequestions" / "annotated_fb_data_valid.txt.gz"
    texts = list(dict.fromkeys(question.text for question in read_questions(path, "valid")))[:500]
    words = sorted({word for text in texts for word in text.split()})[:1_000]
    ours = TextEncoder(arguments.encoder, arguments.device)
    stock = stock_encoder(arguments.encoder, ours.device)
    clock = time.process_time if ours.device.type == "cpu" else time.perf_counter
    for name, batches in {"one question": [[t] for t in texts[:100]], "questions": [texts], "words": [words]}.items():
        fast, slow = (milliseconds(encode, batches, clock) for encode in (ours.encode, stock))
        print(f"{name}: {fast:.2f} ms a text against {slow:.2f}, {slow / fast:.1f} times as fast")
    print(f"lowest cosine with the stock vector: {(ours.encode(texts[:100]) * stock(texts[:100])).sum(1).min():.5f}")


if __name__ == "__main__":
    main()
