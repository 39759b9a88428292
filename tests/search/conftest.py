import pytest

from kbqa.datasets.generated import generate_world
from kbqa.pipelines.lessons import menus_for, workspace_of
from kbqa.pipelines.stages import graph_stages


@pytest.fixture(scope="session", params=[900_001, 900_002, 900_003, 900_004])
def world(request):
    """A generated graph that the shipped weights never met: its stages, and its questions with their menus."""
    generated = generate_world(request.param)
    questions = generated.questions(60, 0)
    with workspace_of(generated.quads) as workspace:
        stages = graph_stages(workspace)
        yield stages, list(zip(questions, menus_for(stages, [question.text for question in questions]), strict=True))
