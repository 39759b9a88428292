"""Finding a pretrained model's files, in a folder, in the local cache or on the Hugging Face hub."""

import hashlib
from pathlib import Path

from kbqa.errors import ModelError

_WEIGHTS = ("model.safetensors", "model.safetensors.index.json")
# An image model has a preprocessor in the place of a tokenizer.
_TOKENIZERS = ("tokenizer.json", "vocab.txt", "vocab.json", "*.model", "preprocessor_config.json")
_FILES = ["*.json", "*.txt", "*.model", "model*.safetensors"]


def model_folder(name_or_folder: str) -> Path:
    """The folder of a model. The network is used only when the model is neither a folder nor cached."""
    folder = Path(name_or_folder).expanduser()
    if not folder.is_dir():
        folder = _cached(name_or_folder) or _download(name_or_folder)
    if not _is_complete(folder):
        raise ModelError(
            f"{name_or_folder} is not a usable model: it needs config.json, model.safetensors and a tokenizer. "
            "Weights in pickle files are never loaded."
        )
    return folder


def _is_complete(folder: Path) -> bool:
    needs = [("config.json",), _WEIGHTS, _TOKENIZERS]
    return all(any(any(folder.glob(pattern)) for pattern in choices) for choices in needs)


def _cached(name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    try:
        config = try_to_load_from_cache(name, "config.json")
    except ValueError as error:
        raise ModelError(f"The model {name} is neither a folder nor the name of a Hugging Face model.") from error
    return Path(config).parent if isinstance(config, str) and _is_complete(Path(config).parent) else None


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, allow_patterns=_FILES, ignore_patterns=["*/*"]))
    except Exception as error:  # the hub client lets its HTTP library's own errors through
        raise ModelError(
            f"The model {name} is not cached and could not be fetched from the Hugging Face hub "
            f"({type(error).__name__}). Check the name and the connection. To work offline, run "
            f"`hf download {name} --local-dir FOLDER` on another machine, copy FOLDER here and pass `--encoder FOLDER`."
        ) from error


def model_fingerprint(folder: Path) -> str:
    """The same for every copy of a model, whatever it is called. It reads a little of the weights, not all."""
    digest = hashlib.sha256()
    for path in sorted(folder.glob("model*.safetensors")):
        with path.open("rb") as file:
            for share in range(8):
                file.seek(path.stat().st_size * share // 8)
                digest.update(file.read(4_096))
    return digest.hexdigest()[:16]
