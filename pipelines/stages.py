"""Running stages, and the stages of the ready graph pipeline."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cache
from typing import TYPE_CHECKING

from kbqa.errors import PipelineError
from kbqa.state import Link, RelationDetector, Stage, State

if TYPE_CHECKING:
    from kbqa.linkers import NameLinker
    from kbqa.pipelines.answering import Answering
    from kbqa.programs.search.lexicon import Lexicon
    from kbqa.programs.search.model import Model
    from kbqa.programs.search.searcher import ProgramSearch
    from kbqa.workspace import Workspace

RANKER_MODEL, DETECTOR_MODEL, RANKER_FILE = "ranker", "detector", "ranker.safetensors"
LIKELY_MENTION = 0.25


def check_stages(stages: Sequence[Stage]) -> None:
    """Refuses a list in which a stage needs what no earlier one gives."""
    given = {"question", "min_confidence"}
    for position, stage in enumerate(stages, 1):
        name = f"Stage {position} ({type(stage).__name__})"
        if not (callable(stage) and hasattr(stage, "needs") and hasattr(stage, "gives")):
            raise PipelineError(f"{name} must be callable on a list of states, and have `needs` and `gives`.")
        if missing := sorted(set(stage.needs) - given):
            known = ", ".join(field.name for field in fields(State))
            raise PipelineError(f"{name} needs `{missing[0]}`, which no earlier stage gives. A state has {known}.")
        given |= set(stage.gives)
    if "answer" not in given:
        raise PipelineError("No stage gives `answer`. End the pipeline with one that does, such as `Answering`.")


def run_stages(stages: Sequence[Stage], states: Sequence[State]) -> list[State]:
    """Passes the states through the stages. One that has its answer skips the rest."""
    results = list(states)
    for stage in stages:
        waiting = [position for position, state in enumerate(results) if state.answer is None]
        if not waiting:
            break
        returned = stage([results[position] for position in waiting])
        if returned is None or len(returned) != len(waiting):
            raise PipelineError(f"{type(stage).__name__} must return one state for each that it is given.")
        for position, state in zip(waiting, returned, strict=True):
            results[position] = state
    return results


def likely_mention(links: Sequence[Link]) -> tuple[int, int] | None:
    return (links[0].start, links[0].end) if links and links[0].score >= LIKELY_MENTION else None


@dataclass
class RelationScoring:
    """Runs any relation detector as a stage."""

    detector: RelationDetector
    needs = ("links",)
    gives = ("relation_scores",)

    def __call__(self, states: Sequence[State]) -> Sequence[State]:
        texts, mentions = [state.question.text for state in states], [likely_mention(s.links) for s in states]
        for state, scores in zip(states, self.detector.score(texts, mentions), strict=True):
            state.relation_scores = scores
        return states


@cache
def lexicon_of(encoder: str) -> Lexicon:
    from kbqa.programs.search.lexicon import Lexicon
    from kbqa.scoring.encoder import load_encoder

    return Lexicon(load_encoder(encoder))


def ready_stages(workspace: Workspace) -> Sequence[Stage]:
    """For whatever the workspace holds: a graph, documents, both, or only trained reasoners."""
    if not workspace.has_graph and (workspace.documents_path or workspace.has_models):
        from kbqa.pipelines.reasoning import Reasoning

        return [Reasoning(workspace)]
    stages = graph_stages(workspace)
    if not workspace.documents_path:
        return stages
    from kbqa.pipelines.hybrid import HybridAnswering

    return [*stages[:3], HybridAnswering(workspace, stages[:3])]


def graph_stages(
    workspace: Workspace, model: Model | None = None
) -> tuple[NameLinker, RelationScoring, ProgramSearch, Answering]:
    """The ready pipeline's stages, with what the workspace has trained, or else the shipped weights."""
    from kbqa.linkers import NameLinker
    from kbqa.pipelines.answering import Answering
    from kbqa.pipelines.synonyms import Vocabulary, define
    from kbqa.programs.search.model import Model, shipped_model
    from kbqa.programs.search.parts import Parts
    from kbqa.programs.search.searcher import ProgramSearch
    from kbqa.scoring import DEFAULT_ENCODER

    schema, settings = workspace.schema, workspace.settings
    encoder = settings.encoder or DEFAULT_ENCODER
    if model is None:
        trained = workspace.model_path(RANKER_MODEL)
        model = Model.load(trained / RANKER_FILE) if trained else shipped_model()
    vocabulary = Vocabulary.of(workspace)
    linker = NameLinker(workspace.names, settings.language, synonyms=vocabulary.names)
    scoring = RelationScoring(_detector(workspace, encoder))
    search = ProgramSearch(Parts(schema, lexicon_of(encoder), vocabulary.aliases), model)
    if definitions := define(vocabulary, model.knowledge.definitions, workspace, [linker, scoring, search]):
        search = ProgramSearch(Parts(schema, lexicon_of(encoder), vocabulary.aliases, definitions), model)
    return linker, scoring, search, Answering(workspace)


def _detector(workspace: Workspace, encoder: str) -> RelationDetector:
    if trained := workspace.model_path(DETECTOR_MODEL):
        from kbqa.pipelines.detectors import load_detector

        return load_detector(workspace, trained)
    from kbqa.relations.encoder import EncoderDetector

    labels = {cls.iri: cls.label for cls in workspace.schema.classes}
    return EncoderDetector(workspace.schema.relations, labels, encoder, cache=workspace.cache_directory)
