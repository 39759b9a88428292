"""Features of training pictures, computed once and kept on disk."""

from __future__ import annotations

import hashlib
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import trange

from kbqa.vision.images import ImageSource, digest, image_bytes, open_image
from kbqa.vision.rendered.views import pixels_of

MOST_VIEWS = 8  # of one picture
_ENOUGH_VIEWS = 1_600  # in all


@contextmanager
def working_folder(checkpoints: Path | None) -> Iterator[Path]:
    if checkpoints:
        checkpoints.mkdir(parents=True, exist_ok=True)
        yield checkpoints
    else:
        with tempfile.TemporaryDirectory(prefix="kbqa-", ignore_cleanup_errors=True) as folder:
            yield Path(folder)


class ViewStore:
    """Arrays with a row for each view of each picture. The fewer the pictures, the more views each gets."""

    def __init__(
        self,
        folder: Path,
        purpose: str,
        source: nn.Module,
        images: Sequence[ImageSource],
        compute: Callable[[Tensor, int, int], Mapping[str, Tensor]],
        most_views: int = MOST_VIEWS,
    ) -> None:
        """`compute` takes a picture's pixels, its number and the view's. Other weights in `source` void the store."""
        self.views = min(max(_ENOUGH_VIEWS // len(images), 1), most_views)
        key = hashlib.sha256(f"{self.views} {[digest(image_bytes(image)) for image in images]}".encode())
        for weights in source.state_dict().values():
            key.update(weights.cpu().numpy().tobytes())
        folder = folder / f"{purpose}-{key.hexdigest()[:16]}"
        if not (folder / "complete").exists():
            folder.mkdir(parents=True, exist_ok=True)
            self._fill(folder, images, compute)
            (folder / "complete").touch()
        self._arrays = {path.stem: np.load(path, mmap_mode="r") for path in folder.glob("*.npy")}

    def _fill(
        self, folder: Path, images: Sequence[ImageSource], compute: Callable[[Tensor, int, int], Mapping[str, Tensor]]
    ) -> None:
        arrays: dict[str, np.memmap] = {}
        for picture in trange(len(images), desc="Looking at pictures", leave=False, disable=None):
            pixels = pixels_of(open_image(images[picture]))
            for view in range(self.views):
                for name, tensor in compute(pixels, picture, view).items():
                    row = tensor.cpu().numpy()
                    if name not in arrays:
                        shape = (len(images), self.views, *row.shape)
                        arrays[name] = np.lib.format.open_memmap(folder / f"{name}.npy", "w+", row.dtype, shape)
                    arrays[name][picture, view] = row
        for array in arrays.values():
            array.flush()

    def read(self, pictures: Tensor, views: Tensor | None = None) -> dict[str, Tensor]:
        """Without `views`, a random one of each picture."""
        views = torch.randint(self.views, pictures.shape) if views is None else views
        return {name: torch.from_numpy(rows[pictures.numpy(), views.numpy()]) for name, rows in self._arrays.items()}

    def column(self, name: str) -> Tensor:
        """One whole array: (pictures, views, ...)."""
        return torch.from_numpy(np.array(self._arrays[name]))
