"""The routes that take questions, with their text or pictures."""

import base64
import json
from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, File, Response, UploadFile

from kbqa.answer import Answer
from kbqa.datasets.contexts import context_of
from kbqa.errors import InputError
from kbqa.pipelines.server import bodies, limits, tasks
from kbqa.pipelines.server.feedback import Verdicts
from kbqa.pipelines.server.metrics import Metrics
from kbqa.pipelines.server.pool import Pool
from kbqa.pipelines.server.questions import task_or_error

ASKING_PATHS = ("/ask", "/ask/batch", "/ask/upload", "/draw")

_REFUSED: dict[int | str, dict[str, Any]] = {
    422: {"model": bodies.Answer | bodies.Problem, "description": "The `error` answer, or what is wrong with the body."}
}
_PICTURE: dict[int | str, dict[str, Any]] = {
    200: {"content": {"image/png": {}}},
    422: {**_REFUSED[422], "description": "The `declined` or `error` answer, or what is wrong with the body."},
}


class Asking:
    def __init__(self, pool: Pool, metrics: Metrics, verdicts: Verdicts) -> None:
        self._pool, self._metrics, self._verdicts = pool, metrics, verdicts
        self.router = router = APIRouter()
        router.post("/ask", response_model=bodies.Answer, responses=_REFUSED)(self.ask)
        router.post("/ask/batch", response_model=bodies.Answers)(self.ask_batch)
        router.post("/ask/upload", response_model=bodies.Answer, responses=_REFUSED)(self.ask_upload)
        router.post("/draw", response_class=Response, responses=_PICTURE)(self.draw)

    async def ask(self, body: bodies.AskOne) -> Response:
        """Answer one question. One that cannot be asked gets its `error` answer, with status 422."""
        task = task_or_error(dict(body), body.min_confidence, body.form, draw=body.draw)
        return _one_answer(*await self.replies([task], body.form))

    async def ask_batch(self, body: bodies.AskMany) -> Response:
        """Answer several questions, in order. The context beside them serves those that have none of their own."""
        shared = context_of(dict(body), None)
        asked = [task_or_error(line, body.min_confidence, body.form, shared) for line in body.questions]
        replies = await self.replies(asked, body.form)
        return json_response(f'{{"answers": [{", ".join(reply.json for reply in replies)}]}}')

    async def ask_upload(self, form: Annotated[bodies.Upload, File()]) -> Response:
        """Answer one question about an uploaded picture, scene, or text and Markdown files."""
        return _one_answer(*await self.replies([await _uploaded(form, form.draw)], form.form))

    async def draw(self, form: Annotated[bodies.Upload, File()]) -> Response:
        """Answer a question about an uploaded picture or scene, as a PNG picture of each step's attention."""
        [reply] = await self.replies([await _uploaded(form, draw=True)], form.form)
        if reply.status != "answered":
            return json_response(reply.json, 422)
        drawing = json.loads(reply.json)["drawing"].removeprefix(tasks.PNG_URL)
        return Response(base64.b64decode(drawing), media_type="image/png")

    async def replies(self, asked: Sequence[tasks.Ask | Answer], form: tasks.Form) -> list[tasks.Reply]:
        """A question that was refused is its own answer."""
        given = iter(await self._pool.perform([each for each in asked if isinstance(each, tasks.Ask)]))
        replies = [tasks.answer_reply(each, form) if isinstance(each, Answer) else next(given) for each in asked]
        for task, reply in zip(asked, replies, strict=True):
            self._metrics.answers.labels(reply.status).inc()
            if isinstance(task, tasks.Ask):
                self._verdicts.note(task.question.text, reply)
        return replies


def json_response(text: str, status: int = 200) -> Response:
    return Response(text, status, media_type="application/json")


def _one_answer(reply: tasks.Reply) -> Response:
    return json_response(reply.json, 422 if reply.status == "error" else 200)


async def _uploaded(form: bodies.Upload, draw: bool) -> tasks.Ask | Answer:
    line: dict[str, Any] = {"question": form.question, "id": form.id, "reasoner": form.reasoner}
    if form.image:
        line["image"] = await form.image.read()
    if form.scene:
        line["scene"] = await _scene(form.scene)
    files = [(file.filename or "", await file.read()) for file in form.text]
    return task_or_error(line, form.min_confidence, form.form, files=files, draw=draw)


async def _scene(file: UploadFile) -> Any:
    content = await file.read(limits.MAX_SCENE_BYTES + 1)
    if len(content) > limits.MAX_SCENE_BYTES:
        raise InputError(f"is larger than {limits.MAX_SCENE_BYTES:,} bytes; send one scene", file.filename)
    from kbqa.vision.scene import only_scene

    try:
        return only_scene(json.loads(content), file.filename or "the scene")
    except (ValueError, RecursionError):
        raise InputError("is not a CLEVR or GQA scene in JSON", file.filename) from None
