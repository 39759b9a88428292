import pytest
import torch

from kbqa.pipelines import Pipeline
from kbqa.reasoners import Schedule
from kbqa.scoring.training import TrainingSettings
from kbqa.state import Example, Question
from kbqa.vision import nsm
from kbqa.vision.nsm.batch import Problem
from kbqa.vision.nsm.fitting import fit, generated_cases, grown
from kbqa.vision.nsm.generator import generate
from kbqa.vision.nsm.guessing import guess
from kbqa.vision.nsm.plans import KINDS
from kbqa.vision.scene import SceneGraph
from tests.vision.street import random_scene, street, thing

EXPECTED = {
    "What color is the hat?": "red",
    "What is the man holding?": "umbrella",
    "Who is wearing a hat?": "man",
    "What color is the man's hat?": "red",
    "What color is the dog that is lying on the bench?": "brown",
    "What is the bench made of?": "wood",
    "Which kind of animal is on the bench?": "dog",
    "Is the umbrella open or closed?": "open",
    "Is the man to the left or to the right of the white dog?": "left",
    "On which side of the picture is the bench?": "right",
    "Is there a dog to the right of the umbrella?": "yes",
    "Is there a dog to the left of the umbrella?": "no",
    "Is there a dog that is not brown?": "yes",
    "Are there any cats or benches?": "yes",
    "Are there both cats and benches?": "no",
    "Is the bench green and metallic?": "no",
    "Do the hat and the umbrella have the same color?": "no",
    "How many dogs are there?": "2",
    "How many objects are there?": "6",
    "Is the man holding anything?": "yes",
    "How is the weather?": "sunny",
    "what colour is the umbrella held by the man in the red hat": "black",
}


@pytest.fixture(scope="module")
def machine():
    return nsm.load()


def ask(machine, text, scene=None):
    return machine.answer([Question(text, scene=scene or street())])[0]


def said(answer):
    return ", ".join(value.value for value in answer.values)


def test_every_kind_of_question_alone_and_in_a_batch(machine):
    others = [Question("What color is the dog?", scene=random_scene(seed)) for seed in range(3)]
    answers = machine.answer([Question(text, scene=street()) for text in EXPECTED] + others)[: len(EXPECTED)]
    assert {answer.question: said(answer) for answer in answers} == EXPECTED
    assert sum(answer.confidence >= 0.7 for answer in answers) >= len(EXPECTED) - 1
    for answer in answers[::4]:
        assert ask(machine, answer.question).confidence == pytest.approx(answer.confidence, abs=1e-3)


def test_steps_show_the_objects(machine):
    answer = ask(machine, "What color is the dog that is lying on the bench?")
    assert [step.question for step in answer.steps[:2]] == ["find bench", "find dog lying on #1"]
    assert [step.attention[0].target.id for step in answer.steps] == ["5", "4", "4"]
    assert [region.id for region in answer.evidence] == ["5", "4"]


def test_all_that_fit_are_given(machine):
    assert set(said(ask(machine, "What color are the dogs?")).split(", ")) == {"brown", "white"}
    assert set(said(ask(machine, "What is in the picture?")).split(", ")) == {"man", "hat", "umbrella", "dog", "bench"}


def test_a_scene_brings_its_own_concepts(machine):
    objects = {"1": thing("axolotl", 0, ["pink"], [("nibbling", "2")]), "2": thing("brine kelp", 300, ["green"])}
    scene = street() | {"objects": objects}
    assert said(ask(machine, "What color is the axolotl?", scene)) == "pink"
    assert said(ask(machine, "What is the axolotl nibbling?", scene)) == "brine kelp"
    assert said(ask(machine, "What color is the kelp?", scene)) == "green"


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Is there a zorblax?", "zorblax"),
        ("What color is the frumious dog?", "frumious"),
        ("What is the capital of France?", ""),
        ("Why is the man holding an umbrella?", "answers only about"),
        ("Is the dog bigger than the hat?", "answers only about"),
        ("Is the cat brown?", "finds no “cat”"),
        ("What color is the horse?", "finds no “horse”"),
        ("Is there a hat to the left of the black dog?", "fits the description"),
        ("Is the dog's hat red?", "fits the description"),
        ("What is the hat made of?", "does not say"),
        ("Is there a puppy?", "may or may not"),
        ("Is the hat made of wool?", "does not say"),
        ("Is there a man who is not wearing a hat?", ""),
        ("???", ""),
    ],
)
def test_what_it_cannot_know_is_declined_with_the_reason(text, reason):
    answer = Pipeline().ask(text, scene=street())
    assert (answer.status, answer.stage) == ("declined", "reason")
    assert reason in answer.reason


def test_a_bad_scene_spoils_only_its_own_question(machine):
    scenes = ({"objects": {"1": {}}}, street() | {"objects": {}, "weather": None}, street())
    answers = machine.answer([Question("Is there a dog?", scene=scene) for scene in scenes])
    assert [answer.status for answer in answers] == ["error", "declined", "answered"]


def test_the_generator_is_seeded_and_covers_every_kind():
    scenes = [SceneGraph.of(random_scene(seed)) for seed in range(20)]
    asked = list(generate(scenes, 400, 1))
    assert asked == list(generate(scenes, 400, 1))
    assert {each.plan.kind for _, each in asked} == set(KINDS)
    for number, each in asked:
        if each.plan.kind == "name" and each.answer:
            assert each.answer in [known.name for known in scenes[number].objects]


def test_a_new_machine_learns():
    scenes = [SceneGraph.of(random_scene(seed)) for seed in range(60)]
    cases = list(generated_cases(scenes[:50], 2_000, 0))
    unseen = [case for case in generated_cases(scenes[50:], 150, 1) if case.answer]
    model = grown(None, cases, 0)
    fit(model, cases, TrainingSettings(1, 16), 4e-3)
    guesses = guess(model, [Problem.of(case.text, case.graph, model.vocabulary) for case in unseen])
    assert sum(made.answer == case.answer for made, case in zip(guesses, unseen, strict=True)) > 0.6 * len(unseen)


def jargon(seed):
    scene = random_scene(seed)
    worn = scene["objects"]["2"]
    return Example(Question(f"What is the glim of the {worn['name']}?", scene=scene), ((worn["attributes"][0],),))


def test_answers_alone_teach_a_new_wording(machine, tmp_path):
    nsm.train([jargon(seed) for seed in range(30)], tmp_path, Schedule(epochs=2))
    trained, unseen = nsm.load(tmp_path), [jargon(seed) for seed in range(100, 120)]
    questions = [example.question for example in unseen]
    assert all(answer.confidence < 0.7 for answer in machine.answer(questions))
    answers = trained.answer(questions)
    assert nsm.metrics(unseen, answers)["accuracy"] >= 0.9
    assert sum(answer.confidence >= 0.7 for answer in answers) >= 16
    assert said(ask(trained, "What is the man holding?")) == "umbrella"


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_agrees_with_the_cpu(monkeypatch, tmp_path):
    questions, answers = [Question(text, scene=street()) for text in EXPECTED], {}
    for device in ("cpu", "cuda"):
        monkeypatch.setenv("KBQA_DEVICE", device)
        answers[device] = nsm.load().answer(questions)
    assert list(map(said, answers["cuda"])) == list(map(said, answers["cpu"]))
    assert [a.confidence for a in answers["cuda"]] == pytest.approx([a.confidence for a in answers["cpu"]], abs=0.01)
    nsm.train([jargon(seed) for seed in range(30)], tmp_path, Schedule(epochs=1))
    assert said(ask(nsm.load(tmp_path), "What is the man holding?")) == "umbrella"
