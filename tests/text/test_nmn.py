import pytest
import torch

from kbqa.errors import InputError, ModelError
from kbqa.reasoners import SHIPPED_WEIGHTS, Schedule
from kbqa.state import Example, Passage, Question
from kbqa.text import nmn
from kbqa.text.nmn import losses
from kbqa.text.nmn.fitting import Round, Trainer, held_out
from kbqa.text.nmn.generated import generated_lessons
from kbqa.text.nmn.language import DECLINE
from kbqa.text.nmn.lessons import lessons_of
from kbqa.text.nmn.model import Model
from kbqa.text.nmn.reasoner import MAX_WORDS

REPORT = Passage(
    "Report",
    "Contoso was founded in 1987. Revenue rose from $42 million in 2021 to $57 million in 2022. "
    "It has 610 employees in Austria, 380 in Norway and 250 in Chile. It went public in 2004.",
)
ANSWERS = {
    "How many more employees are there in Austria than in Chile?": "360",
    "Are there fewer employees in Norway or Austria?": "Norway",
    "How many years after Contoso was founded did it go public?": "17",
    "How much did revenue rise from 2021 to 2022?": "15000000",
    "How many millions did revenue rise from 2021 to 2022?": "15",
    "Which country has the most employees?": "Austria",
}


@pytest.fixture(scope="module")
def reasoner():
    return nmn.load()


def ask(reasoner, texts, *passages):
    return reasoner.answer([Question(text, passages=passages) for text in texts])


def texts_of(answers):
    return [answer.values[0].value for answer in answers]


def test_it_answers_on_ordinary_prose_alike_alone_and_in_a_batch(reasoner):
    answers = ask(reasoner, ANSWERS, REPORT)
    assert texts_of(answers) == list(ANSWERS.values())
    longer = Question("How many?", passages=(Passage("", "It rained on 4 days. " * 20),))
    (beside, _) = reasoner.answer([Question(next(iter(ANSWERS)), passages=(REPORT,)), longer])
    assert beside.confidence == pytest.approx(answers[0].confidence, abs=0.02) and beside.confidence > 0.7


def test_steps_show_their_words_and_sentences_are_evidence(reasoner):
    (answer,) = ask(reasoner, ["How many years after Contoso was founded did it go public?"], REPORT)
    assert answer.program == 'time-diff(find("Contoso was founded"), find("it go public"))'
    attended = [" ".join(each.target for each in step.attention) for step in answer.steps]
    assert "founded" in attended[0] and "public" in attended[1] and "1987" in attended[2] and "2004" in attended[2]
    assert answer.steps[2].question == "How many years lie between #1 and #2?"
    assert [(each.title, each.number) for each in answer.evidence] == [("Report", 0), ("Report", 3)]


def test_without_support_confidence_is_low(reasoner):
    questions = [
        "How many field goals were kicked?",
        "How many more employees are there in Japan than in Chile?",
        "How many years after the earthquake did Contoso go public?",
        "Which came first, the strike or the merger?",
        "What is the average number of employees?",
        "Purple monkey dishwasher?",
    ]
    assert max(answer.confidence for answer in ask(reasoner, questions, REPORT)) < 0.6


def test_a_long_passage_is_read_to_its_end(reasoner):
    filler = "The weather was mild and the harvest was gathered without any trouble at all. " * 40
    passage = Passage("", f"The mill opened in 1820. {filler}The railway arrived in 1851, thanks to Ada Byron.")
    questions = [
        "How many years after the mill opened did the railway arrive?",
        "Thanks to whom did the railway arrive?",
    ]
    assert texts_of(ask(reasoner, questions, passage)) == ["31", "Ada Byron"]


def test_two_passages_are_joined(reasoner):
    mill, dam = Passage("Mill", "The Selle mill opened in 1920."), Passage("Dam", "The Wend dam opened in 1831.")
    (answer,) = ask(reasoner, ["Which opened first, the Selle mill or the Wend dam?"], mill, REPORT, dam)
    assert "Wend dam" in answer.values[0].value
    assert [each.title for each in answer.evidence] == ["Mill", "Dam"]


def test_a_bad_question_spoils_no_other(reasoner):
    texts = [
        "",
        " \n",
        "a " * (MAX_WORDS + 1),
        "?",
        "\ud800 \u200b",
        "9" * 400 + " and 1e99",
        "1 May, 2 May",
        REPORT.text,
    ]
    questions = [
        Question("How many years passed between A and B?", str(n), (Passage("", t),)) for n, t in enumerate(texts)
    ]
    answers = reasoner.answer([*questions, Question(" ", passages=(REPORT,)), Question("No passage?")])
    assert [n for n, answer in enumerate(answers) if answer.status == "error"] == [0, 1, 2, 8, 9]
    assert all(answer.to_json()["reasoner"] == "nmn" and answer.confidence < 0.7 for answer in answers)
    assert reasoner.answer([]) == []


def test_suits_tells_arithmetic_from_look_ups_without_the_reader():
    fresh = nmn.load()
    others = ["Who founded the abbey?", "The director of Jaws was born in which city?", "Where is the head office?"]
    assert min(fresh.suits(list(ANSWERS))) > 0.5 > max(fresh.suits(others))
    assert "reader" not in vars(fresh.model.encoder) and fresh.suits([]) == []


def test_a_missing_model_is_named(tmp_path):
    with pytest.raises(ModelError, match=r"nmn\.safetensors does not exist"):
        nmn.load(tmp_path)


def test_a_new_network_learns_and_every_loss_reaches_its_weights(reasoner):
    torch.manual_seed(0)
    lessons, trainer = generated_lessons(4), Trainer(Model(reasoner.model.encoder), {})
    network = trainer.model.network
    done = losses.run(network, trainer.model.encoder, trainer.store, lessons, forced=True)
    whole = losses.loss(done, lessons, losses.Weights())
    for name in losses.Weights._fields:
        assert losses.loss(done, lessons, losses.Weights(**{name: 0})) < whole
    whole.backward()
    untouched = {name.split(".")[1] for name, value in network.named_parameters() if value.grad is None}
    assert untouched <= {"start", "end", "narrative"}
    history = trainer.fit([], lessons, Round(5, 3e-3, opening=True))
    assert history.losses[-1][0] < 0.6 * history.losses[0][0]


def test_search_finds_a_program_from_the_answer_alone(reasoner):
    wording = "Austria has how big a lead in employees, compared with Chile?"
    lessons = lessons_of([Example(Question(wording, passages=(REPORT,)), ((each,),)) for each in ("360", "77")])
    assert [lesson.sketches for lesson in lessons] == [[], []]
    solved = Trainer(reasoner.model, {}).searched(lessons)
    assert [lesson.sketches[0].module for lesson in solved] == ["subtract", DECLINE]


def test_training_on_answers_teaches_a_users_word(reasoner, tmp_path):
    def example(number):
        kinds = ["glitch" if number >> bit & 1 else "release" for bit in range(5)]
        text = " ".join(f"We had a {kind} that week." for kind in kinds)
        return Example(
            Question("How many incidents were there?", passages=(Passage("", text),)), ((str(kinds.count("glitch")),),)
        )

    def accuracy(model):
        return nmn.metrics(unseen, model.answer([each.question for each in unseen]))["exact_match"]

    unseen = [example(number) for number in (4, 10, 22, 30)]
    report = nmn.train(
        [example(number) for number in [0, 2, 6, *range(1, 32, 2)]], tmp_path / "new", Schedule(checkpoints=tmp_path)
    )
    assert "a program for 19 " in report and [path.name for path in tmp_path.iterdir()] == ["new"]
    assert accuracy(reasoner) <= 0.5 and accuracy(nmn.load(tmp_path / "new")) == 1


def test_training_from_scratch_holds_passages_out_and_calibrates(reasoner, tmp_path, monkeypatch):
    def example(n):
        text = f"Depot {n} has {300 + 7 * n} vans and {n + 20} drivers."
        question = Question("How many more vans than drivers are there?", passages=(Passage("", text),))
        return Example(question, ((str(280 + 6 * n),),))

    monkeypatch.setattr(nmn, "_FEWEST_HELD_OUT", 1)
    monkeypatch.setattr(nmn, "_MOST_GENERATED", 0)
    report = nmn.train([example(n) for n in range(30)], tmp_path, Schedule(16, from_scratch=True))
    assert report.endswith("100.0 after.")
    trained = nmn.load(tmp_path)
    (answer,) = trained.answer([example(90).question])
    assert answer.values[0].value == "820"
    assert trained.model.calibration.right[1] > 0  # every held-out answer was right
    assert trained.suits(list(ANSWERS)) == reasoner.suits(list(ANSWERS))


def test_training_needs_passages(tmp_path):
    with pytest.raises(InputError, match="`passages` and `answers`"):
        nmn.train([Example(Question("How many?"), (("1",),))], tmp_path, Schedule())


def test_held_out_passages_are_not_trained_on():
    kept, aside = ({id(each.problem.passage) for each in part} for part in held_out(generated_lessons(30), 0.3))
    assert kept and aside and not kept & aside


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_cuda_answers_and_learns_as_the_cpu_does():
    lessons, found = generated_lessons(8), []
    for device in ("cpu", "cuda"):
        model = Model.load(SHIPPED_WEIGHTS, device)
        answers = texts_of(ask(nmn.ModuleNetwork(model), ANSWERS, REPORT))
        found.append((answers, losses.run(model.network, model.encoder, {}, lessons, False).likelihoods.mean().item()))
        Trainer(model, {}).fit([], lessons, Round(1, 1e-4))
    assert found[1] == (found[0][0], pytest.approx(found[0][1], abs=0.03))
