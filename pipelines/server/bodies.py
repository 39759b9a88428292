"""The JSON that the API takes and gives, as OpenAPI describes it."""

from typing import Annotated, Any, Literal

from fastapi import UploadFile
from pydantic import BaseModel, ConfigDict, Field, SkipValidation, StrictBool

from kbqa.pipelines.server.limits import MAX_FILES, MAX_QUESTIONS_PER_REQUEST
from kbqa.pipelines.server.tasks import Form
from kbqa.reasoners import REASONERS
from kbqa.state import MAX_QUESTION_CHARACTERS

QuestionText = Annotated[str, Field(max_length=MAX_QUESTION_CHARACTERS, pattern=r"\S")]

_REASONER = f"One of {', '.join(REASONERS)}. Default: what suits the question."


class Passage(BaseModel):
    title: str = ""
    text: str | list[str] = Field(description="The text, or its sentences.")


class Context(BaseModel):
    """These fields are checked as those of a question file are, so that a fault gets the same `error` answer."""

    passages: SkipValidation[list[Passage | str] | str | None] = Field(None, description="Answer from this text alone.")
    image: SkipValidation[str | None] = Field(None, description="PNG, JPEG or WebP, as a data: URL. Never a path.")
    scene: SkipValidation[dict[str, Any] | None] = Field(None, description="A CLEVR or GQA scene. Never a path.")
    reasoner: SkipValidation[str | None] = Field(None, description=_REASONER)


class QuestionLine(Context):
    model_config = ConfigDict(extra="allow")  # a question file's fields may be in any case

    question: str = Field(examples=["What is the capital of Australia?"])
    id: str | int | None = None


class Explained(BaseModel):
    explain: bool = Field(True, description="False skips steps, evidence and alternatives, which is faster.")

    @property
    def form(self) -> Form:
        return "explained" if self.explain else "brief"


class AskOptions(Explained):
    min_confidence: float | None = Field(None, ge=0, le=1, description="Decline below this. 0 gives the best guess.")


class Drawable(AskOptions):
    draw: bool = Field(False, description="Add `drawing` to an answer about an image or a scene.")


class AskOne(Drawable, QuestionLine):
    pass


class Upload(Drawable):
    model_config = ConfigDict(extra="forbid")  # a file under another name must not be dropped in silence

    question: str
    id: str | None = None
    reasoner: str | None = Field(None, description=_REASONER)
    image: UploadFile | None = Field(None, description="A PNG, JPEG or WebP file.")
    scene: UploadFile | None = Field(None, description="A JSON file that holds one CLEVR or GQA scene.")
    text: list[UploadFile] = Field([], max_length=MAX_FILES, description="UTF-8 text or Markdown files.")


class AskMany(AskOptions, Context):
    # Each is checked apart, so that a bad one gets an error answer and the others go on.
    questions: list[SkipValidation[QuestionLine | str]] = Field(max_length=MAX_QUESTIONS_PER_REQUEST)


class RunProgram(Explained):
    program: str


class Feedback(BaseModel):
    model_config = ConfigDict(extra="allow")  # to tell a verdict that comes with its text or picture

    question: QuestionText
    right: StrictBool = Field(description="Whether these answers, or this program, are right for the question.")
    answers: list[str] | list[list[str]] = Field([], description="IRIs, labels or literal values, or rows of them.")
    sparql: str | None = None
    program: str | None = None

    @property
    def has_context(self) -> bool:
        return any(value for name, value in self if name in Context.model_fields)


class _Response(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Problem(_Response):
    detail: str


class Value(_Response):
    value: str
    label: str
    type: Literal["uri", "literal", "bnode"]


class Completion(Value):
    kind: str | None = Field(description="The label of its most specific class.")
    replaces: str = Field(description="The end of the typed text that this name completes.")


class Table(_Response):
    columns: list[str]
    rows: list[list[Value | None]]


class Sentence(_Response):
    title: str
    sentence: int = Field(description="Its number within the passage, from 0.")
    text: str


class Region(_Response):
    object: str
    label: str
    box: tuple[float, float, float, float] = Field(description="Left, top, right and bottom, from 0 to 1.")


class AttendedWords(_Response):
    text: str
    weight: float


class AttendedRegion(Region):
    weight: float


class Step(_Response):
    question: str
    sparql: str | None = Field(description="Null for a step that read text or a picture.")
    answers: list[Value]
    complete: bool | None
    attention: list[AttendedWords | AttendedRegion] = []


class Node(_Response):
    label: str
    kind: Literal["question", "passage", "candidate", "answer"]


class Edge(_Response):
    source: int = Field(alias="from", description="A position in `nodes`.")
    to: int
    clue: str | None = Field(description="The sentence that led there.")


class CognitiveGraph(_Response):
    nodes: list[Node]
    edges: list[Edge]


class Fact(_Response):
    subject: Value
    predicate: Value
    object: Value


class Reading(_Response):
    confidence: float
    complete: bool | None = Field(description="False if the result was cut; null where the store cannot tell.")
    answers: list[Value] = Field(description="The first column.")
    table: Table | None
    sparql: str | None
    reading: str | None = Field(description="The question as it was understood.")
    program: str | None


class Answer(Reading):
    id: str | None
    question: str
    status: Literal["answered", "declined", "error"]
    reason: str | None
    unreadable: int = Field(description="How many values a comparison could not read as a number or date.")
    steps: list[Step]
    evidence: list[Fact | Sentence | Region]
    alternatives: list[Reading]
    reasoner: str | None = Field(description="The one that read the text or the picture.")
    graph: CognitiveGraph | None
    drawing: str | None = Field(None, description="With `draw`: a PNG picture of each step, as a data: URL.")


class Answers(_Response):
    answers: list[Answer]


class Allowance(_Response):
    image_bytes: int
    text_characters: int


class Overview(_Response):
    has_graph: bool
    facts: int
    entities: int
    classes: dict[str, int] = Field(description="The commonest, with their counts.")
    relations: dict[str, int]
    examples: list[str]
    documents: int
    paragraphs: int
    titles: list[str] = Field(description="A sample of the documents' titles and headings.")
    trained: list[str] = Field(description="The reasoners that have weights of this workspace's own.")
    limits: Allowance


class Text2Sparql(_Response):
    dataset: str
    question: str
    query: str
