from random import Random

import pytest
import torch

from kbqa.reasoners import Schedule
from kbqa.state import Example, Question
from kbqa.vision import nscl
from kbqa.vision.nscl.concept_training import CURRICULUM, fit_concepts
from kbqa.vision.nscl.concepts import Concepts
from kbqa.vision.rendered.generator import generated_examples, random_scenes
from kbqa.vision.rendered.lessons import accuracy, centres_in
from kbqa.vision.rendered.perception_training import fit_perception
from tests.vision.solids import SCENE, draw, encoded, random_solids, scene_of

WARM = ("red", "yellow", "brown")


@pytest.fixture(scope="module")
def reasoner():
    return nscl.load()


@pytest.fixture(scope="module")
def pictures():
    random = Random(0)
    return {encoded(draw(scene)): scene for scene in (random_solids(random) for _ in range(8))}


def ask(reasoner, text, scene=SCENE):
    return reasoner.answer([Question(text, scene=scene)])[0]


def counting(text, fits, count, seed):
    return [
        Example(Question(text, scene=scene), ((str(sum(map(fits, scene["objects"]))),),))
        for scene in random_scenes(count, Random(seed))
    ]


def test_it_answers_generated_questions(reasoner):
    random = Random(5)
    examples = [each for scene in random_scenes(30, random) for each in generated_examples(scene, 10, random)]
    assert accuracy(reasoner.answer, examples) > 0.98


def test_steps_follow_the_program(reasoner):
    answer = ask(reasoner, "How many red cubes are left of the sphere?")
    assert answer.program == 'count(filter("red cubes", relate("left", unique(filter("sphere", scene)))))'
    assert answer.steps[2].question == "What is to the left of #2?"
    assert [[each.target.id for each in step.attention] for step in answer.steps] == [["2"]] * 2 + [["0", "1"]] * 3
    assert [region.label for region in answer.evidence] == ["large red rubber cube", "small red rubber cube"]


@pytest.mark.parametrize(("thing", "reason"), [("cylinder", "no object fits"), ("cube", "3 objects fit")])
def test_a_failed_reference_is_explained(reasoner, thing, reason):
    assert f'one "{thing}", but {reason}' in ask(reasoner, f"What is the color of the {thing}?").reason


def test_a_scene_may_be_empty_or_large_or_bring_its_own_words(reasoner):
    pyramids = scene_of(("small pink metal pyramid", 0, 0), ("large grey rubber cube", 2, 0))
    crowd = scene_of(*[("small red metal cube", number, 0) for number in range(40)])
    questions = [
        Question("How many cubes are there?", scene={"objects": []}),
        Question("How many cubes are there?", scene=crowd),
        Question("How many pink pyramids are left of the gray cube?", scene=pyramids),
        Question("What shape is the metal thing?", scene=pyramids),
        Question("Is there a pink cube?", scene=SCENE),
    ]
    found = [answer.values[0].value if answer.values else answer.status for answer in reasoner.answer(questions)]
    assert found == ["0", "40", "1", "pyramid", "declined"]


def test_a_concept_learnt_from_a_few_scenes_carries_over_to_pictures(reasoner):
    learner = nscl.load()
    shares = learner.learn(counting("How many warm things are there?", lambda each: each["color"] in WARM, 30, 0))
    assert shares == {"warm": 1.0}
    unseen = counting("How many cubes are warm?", lambda each: each["color"] in WARM and each["shape"] == "cube", 50, 1)
    assert accuracy(learner.answer, unseen) > 0.95
    (answer,) = learner.answer([Question("How many warm things are left of the ball?", image=encoded(draw(SCENE)))])
    assert answer.values[0].value == "2"
    assert torch.equal(learner.learner.concepts.embeddings, reasoner.learner.concepts.embeddings)


def test_a_concept_that_its_few_examples_do_not_settle_gets_a_low_confidence():
    learner = nscl.load()
    learner.learn(counting("How many warm things are there?", lambda each: each["color"] in WARM, 5, 0))
    learner.learn(counting("How many crimson things are there?", lambda each: each["color"] == "red", 8, 0))
    assert ask(learner, "Is there a warm cube?").confidence < 0.7 < ask(learner, "Is there a crimson cube?").confidence


def test_a_colour_that_it_never_saw_is_learnt_from_pictures():
    random, examples = Random(1), []
    for scene in (random_solids(random, ("pink", "red", "purple", "blue")) for _ in range(9)):
        image = encoded(draw(scene))
        for noun in ("thing", "cube", "sphere"):
            count = sum(each["color"] == "pink" and noun in ("thing", each["shape"]) for each in scene["objects"])
            examples.append(Example(Question(f"How many pink {noun}s are there?", image=image), ((str(count),),)))
    learner = nscl.load()
    assert learner.learn(examples[:18])["pink"] > 0.9
    assert accuracy(learner.answer, examples[18:]) > 0.7
    assert {each.answers[0][0] for each in examples[18:]} != {"0"}


def test_training_learns_nouns_and_wordings_from_answers_and_keeps_declining_the_rest(reasoner, tmp_path):
    random = Random(0)

    def comparisons(count):
        for scene in random_scenes(count, random):
            first, second = random.sample(("cube", "sphere", "cylinder"), 2)
            shapes = [each["shape"] for each in scene["objects"]]
            text = f"Is the number of {first}s beneath the number of {second}s?"
            yield Example(
                Question(text, scene=scene), (("yes" if shapes.count(first) < shapes.count(second) else "no",),)
            )

    examples = [
        *counting("How many rollers are there?", lambda each: each["shape"] != "cube", 30, 0),
        *counting("How many lucky things are there?", lambda _: random.random() < 0.5, 30, 1),
        *comparisons(30),
    ]
    report = nscl.train(examples, tmp_path, Schedule())
    trained = nscl.load(tmp_path)
    assert "roller (100% right)" in report and "still declined: lucky" in report
    assert ask(trained, "What color is the roller?").values[0].value == "blue"
    assert ask(trained, "Is there a lucky cube?").status == "declined"
    unseen = list(comparisons(30))
    assert (accuracy(reasoner.answer, unseen), accuracy(trained.answer, unseen)) == (0, 1)


def test_concepts_are_learnt_from_answers_alone(pictures, tmp_path):
    random, learner = Random(0), nscl.load()
    torch.manual_seed(0)
    learner.learner.concepts = Concepts(learner.learner.concepts.values)
    examples = [each for image, scene in pictures.items() for each in generated_examples(scene, 120, random, image)]
    assert accuracy(learner.answer, examples[::5]) < 0.5
    fit_concepts(learner.learner, [each for n, each in enumerate(examples) if n % 5], CURRICULUM, 90, tmp_path, views=1)
    assert accuracy(learner.answer, examples[::5]) > 0.85


def test_the_detector_is_learnt_from_centres_alone(pictures, tmp_path):
    *images, unseen = pictures
    perception = fit_perception(images, [centres_in(pictures[each]) for each in images], tmp_path, 25, most_views=1)
    sight = perception.see(unseen)
    distances = torch.cdist(torch.tensor(centres_in(pictures[unseen])), sight.centres[sight.presence > 0.5])
    assert distances.shape == (4, 4) and distances.amin(1).max() < 10
