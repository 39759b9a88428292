"""The JSON that the API takes and gives, as OpenAPI describes it."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, SkipValidation, StrictBool

from kbqa.pipelines.server.limits import MAX_QUESTIONS_PER_REQUEST
from kbqa.pipelines.server.tasks import Form
from kbqa.state import MAX_QUESTION_CHARACTERS

QuestionText = Annotated[str, Field(max_length=MAX_QUESTION_CHARACTERS, pattern=r"\S")]


class QuestionLine(BaseModel):
    model_config = ConfigDict(extra="allow")  # so that a line that brings an image is told why it is refused

    question: str = Field(examples=["What is the capital of Australia?"])
    id: str | int | None = None


class Explained(BaseModel):
    explain: bool = Field(True, description="False skips steps, evidence and alternatives, which is faster.")

    @property
    def form(self) -> Form:
        return "explained" if self.explain else "brief"


class AskOptions(Explained):
    min_confidence: float | None = Field(None, ge=0, le=1, description="Decline below this. 0 gives the best guess.")


class AskOne(AskOptions, QuestionLine):
    pass


class AskMany(AskOptions):
    # Each is checked apart, so that a bad one gets an error answer and the others go on.
    questions: list[SkipValidation[QuestionLine | str]] = Field(max_length=MAX_QUESTIONS_PER_REQUEST)


class RunProgram(Explained):
    program: str


class Feedback(BaseModel):
    question: QuestionText
    right: StrictBool = Field(description="Whether these answers, or this program, are right for the question.")
    answers: list[str] | list[list[str]] = Field([], description="IRIs, labels or literal values, or rows of them.")
    sparql: str | None = None
    program: str | None = None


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


class Step(_Response):
    question: str
    sparql: str
    answers: list[Value]
    complete: bool | None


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
    evidence: list[Fact]
    alternatives: list[Reading]


class Answers(_Response):
    answers: list[Answer]


class Text2Sparql(_Response):
    dataset: str
    question: str
    query: str
