"""Fits perception to pictures whose objects' centres are known."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from kbqa.scoring.devices import choose_device, fast_dtype
from kbqa.scoring.training import Objective, TrainingSettings, seed_everything, train
from kbqa.vision.images import ImageSource, open_image
from kbqa.vision.rendered.detector import ABSENT, detection_loss
from kbqa.vision.rendered.perception import BACKBONE, Perception
from kbqa.vision.rendered.stores import MOST_VIEWS, ViewStore
from kbqa.vision.rendered.views import WIDTH, View, cell_places, in_grey, pixels_of

MAX_PICTURES = 3_000  # whose maps take 4 GB of disk; more add little
EPOCHS = 8
_COMPONENT_PICTURES = 64
_NEAR_OBJECT = 32  # pixels
_TOLERANCE = 1.5  # a picture is familiar if it is at most this many times as strange as the strangest training view


def fit_perception(
    images: Sequence[ImageSource],
    centres: Sequence[Sequence[Sequence[float]]],
    folder: Path,
    epochs: int = EPOCHS,
    seed: int = 0,
    backbone: str = BACKBONE,
    most_views: int = MOST_VIEWS,
) -> Perception:
    """`centres` has each picture's objects as x and y in a 480 by 320 frame. `folder` takes the cached maps."""
    seed_everything(seed)
    device = choose_device()
    images = images[:MAX_PICTURES]
    places = pad_sequence([torch.tensor(each).float().view(-1, 2) for each in centres], True, ABSENT)
    perception = Perception(backbone).to(device)
    _fit_components(perception, images[:_COMPONENT_PICTURES], places)

    def features(pixels: Tensor, picture: int, number: int) -> dict[str, Tensor]:
        view = View.numbered(picture + MAX_PICTURES, number)  # not the views that concepts are then learnt from
        grey = (picture + number) % 10 == 9
        maps = perception.maps(view.of(in_grey(pixels) if grey else pixels)[None])
        return {
            "fine": maps.fine[0].movedim(0, -1).half(),
            "coarse": maps.coarse[0].movedim(0, -1).half(),
            "summary": maps.summary[0],
            "centres": view.forward(places[picture]),
        }

    store = ViewStore(folder, "maps", perception.compress, images, features, most_views)

    def loss(rows: Tensor) -> Tensor:
        batch = store.read(rows // store.views, rows % store.views)
        fine, coarse = (batch[name].to(device, fast_dtype(device)).movedim(-1, 1) for name in ("fine", "coarse"))
        return detection_loss(perception.detector(fine, coarse), batch["centres"].to(device))

    optimizer = torch.optim.AdamW(perception.detector.parameters(), 4e-3, weight_decay=0.05)
    checkpoint = folder / "detector.safetensors"
    settings = TrainingSettings(
        epochs, 4, seed, warmup=0.05, decay=True, max_gradient_norm=5, checkpoint=checkpoint, description="Detector"
    )
    train(perception.detector, [Objective(loss, optimizer)], len(images) * store.views, settings)
    checkpoint.unlink(missing_ok=True)
    _fit_familiarity(perception, store.column("summary").flatten(0, 1).to(device))
    return perception.eval()


def _fit_components(perception: Perception, images: Sequence[ImageSource], places: Tensor) -> None:
    """Whitens the backbone's maps along their principal components, as they vary on and around objects."""
    samples: list[list[Tensor]] = [[] for _ in perception.compress]
    for image, centres in zip(images, places, strict=False):
        for cells, each in zip(samples, perception.raw_maps(pixels_of(open_image(image))[None]), strict=True):
            near = torch.cdist(cell_places(WIDTH // each.shape[3]).view(-1, 2), centres).amin(1) < _NEAR_OBJECT
            cells.append(each[0].flatten(1).T.cpu()[near].float())
    for (weight, bias), cells in zip((layer.parameters() for layer in perception.compress), samples, strict=True):
        stacked = torch.cat(cells)
        variances, axes = (part[..., -len(bias) :] for part in torch.linalg.eigh(stacked.T.cov()))
        basis = (axes / (variances.clamp(min=0) + variances.mean() / 4).sqrt()).T
        # Rounded now as they will be when saved.
        weight.copy_(basis.half().view_as(weight))
        bias.copy_((-basis @ stacked.mean(0)).half())


def _fit_familiarity(perception: Perception, summaries: Tensor) -> None:
    deviations = summaries.std(0, correction=0)
    perception.usual.copy_(summaries.mean(0))
    perception.variation.copy_(deviations + deviations.mean() / 4 + 1e-3)
    response, lighting = _TOLERANCE * perception.strangeness(summaries).amax(0).clamp(min=1)
    perception.variation[:-1] *= response
    perception.variation[-1] *= lighting
