"""Neural module networks for text (Gupta et al. 2020): counting, arithmetic and comparisons within passages."""

from collections.abc import Sequence
from pathlib import Path

from kbqa.errors import InputError
from kbqa.evaluation.drop import metrics
from kbqa.reasoners import SHIPPED_WEIGHTS, Schedule
from kbqa.scoring.training import seed_everything
from kbqa.state import Example
from kbqa.text.nmn.fitting import Round, Trainer, held_out
from kbqa.text.nmn.generated import generated_lessons
from kbqa.text.nmn.language import DECLINE
from kbqa.text.nmn.lessons import lessons_of
from kbqa.text.nmn.model import Model
from kbqa.text.nmn.reasoner import ModuleNetwork

__all__ = ["ModuleNetwork", "load", "metrics", "train"]

EPOCHS = 6
_FEWEST_SEEN = 800  # questions, counting repeats: a few examples need more epochs
_HELD_OUT = 0.15  # of the passages
_FEWEST_HELD_OUT = 20  # questions; with fewer, all are trained on and confidence stays as it was
_MOST_GENERATED = 400  # passages


def load(folder: Path = SHIPPED_WEIGHTS) -> ModuleNetwork:
    return ModuleNetwork(Model.load(folder))


def train(examples: Sequence[Example], folder: Path, schedule: Schedule) -> str:
    """Examples need only a question, its passages and its answer."""
    lessons = lessons_of(examples)
    if not lessons:
        raise InputError("the module network trains on questions with `passages` and `answers`, and none has both")
    kept, aside = held_out(lessons, _HELD_OUT)
    if len(aside) < _FEWEST_HELD_OUT or not kept:
        kept, aside = lessons, []
    seed_everything(schedule.seed)
    shipped, epochs = Model.load(SHIPPED_WEIGHTS), schedule.epochs or max(EPOCHS, _FEWEST_SEEN // len(kept))
    model = Model(shipped.encoder, suitability=shipped.suitability) if schedule.from_scratch else shipped
    trainer = Trainer(model, {}, schedule.seed)
    # Generated lessons teach a new network its modules, and keep a trained one from forgetting them.
    generated = generated_lessons(
        min(len(kept) // (5 if schedule.from_scratch else 20) + 1, _MOST_GENERATED), schedule.seed
    )
    opening, closing = (schedule.checkpoints and schedule.checkpoints / f"nmn-{n}.safetensors" for n in (1, 2))
    before = trainer.f1(aside) if aside else 0.0
    if schedule.from_scratch:
        trainer.fit(kept, generated, Round(-(-epochs // 2), 3e-3, opening=True), opening)
    solved = trainer.searched(kept, review=schedule.from_scratch)
    plan = Round(max(epochs // 2, 1), 2e-3) if schedule.from_scratch else Round(epochs, 1.2e-3)
    trainer.fit(solved, generated, plan, closing)
    trainer.calibrate(aside)
    model.save(folder)
    for checkpoint in filter(None, (opening, closing)):
        checkpoint.unlink(missing_ok=True)
    found = sum(lesson.sketches[0].module != DECLINE for lesson in solved)
    lines = [f"Trained the module network on {len(kept):,} questions, and found a program for {found:,} of them."]
    if skipped := len(examples) - len(lessons):
        lines.append(f"Left out {skipped:,} without a passage or an answer.")
    if aside:
        lines.append(
            f"F1 on {len(aside):,} held-out questions: {100 * before:.1f} before, {100 * trainer.f1(aside):.1f} after."
        )
    else:
        lines.append("There were too few passages to hold some out, so confidence was not calibrated again.")
    return "\n".join(lines)
