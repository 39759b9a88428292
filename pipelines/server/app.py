"""The routes."""

import json
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, Form, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from kbqa.answer import Answer
from kbqa.datasets.examples import question_or_error
from kbqa.errors import InputError, KbqaError, ProgramError, StoreError, StoreTimeoutError, WorkspaceError
from kbqa.pipelines.server import bodies, tasks
from kbqa.pipelines.server.completion import complete
from kbqa.pipelines.server.guard import Guard
from kbqa.pipelines.server.limits import MAX_NAMES
from kbqa.pipelines.server.metrics import Measured, Metrics
from kbqa.pipelines.server.pool import Pool, QueueFullError
from kbqa.state import MAX_QUESTION_CHARACTERS

PAGE = Path(__file__).with_name("page")
# Unlike an empty VALUES block or LIMIT 0, this means the same to every store.
MATCHES_NOTHING = "SELECT ?answer WHERE { ?answer <urn:kbqa:declined> ?answer }"

_OVERVIEW_TERMS = 100
_STATUSES: list[tuple[type[KbqaError], int]] = [
    (InputError, 422),
    (ProgramError, 422),
    (QueueFullError, 429),
    (StoreTimeoutError, 504),
    (StoreError, 502),
    (WorkspaceError, 503),
    (KbqaError, 500),
]
_PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": bodies.Problem, "description": "The request was refused."},
    "5XX": {"model": bodies.Problem, "description": "The store failed (502) or the deadline passed (504)."},
}


def build_app(pool: Pool, token: str | None) -> FastAPI:
    # FastAPI's own documentation pages load their scripts from a CDN.
    app = FastAPI(title="kbqa", version=version("kbqa"), docs_url=None, redoc_url=None, responses=_PROBLEMS)
    metrics = Metrics(pool)
    app.add_middleware(Guard, token=token)
    app.add_middleware(Measured, metrics=metrics)
    app.exception_handler(KbqaError)(_failure)
    app.exception_handler(RequestValidationError)(_invalid_request)

    async def replies_to(lines: list[Any], form: tasks.Form, min_confidence: float | None = None) -> list[tasks.Reply]:
        questions = [question_or_error(line) for line in lines]
        asked = [tasks.Ask(each, min_confidence, form) for each in questions if not isinstance(each, Answer)]
        given = iter(await pool.perform(asked))
        replies = [tasks.answer_reply(each, form) if isinstance(each, Answer) else next(given) for each in questions]
        for reply in replies:
            metrics.answers.labels(reply.status).inc()
        return replies

    @app.post("/ask", response_model=bodies.Answer)
    async def ask(body: bodies.AskOne) -> Response:
        """Answer one question. One that cannot be asked gets its `error` answer, with status 422."""
        [reply] = await replies_to([dict(body)], body.form, body.min_confidence)
        return _json(reply.json, 422 if reply.status == "error" else 200)

    @app.post("/ask/batch", response_model=bodies.Answers)
    async def ask_batch(body: bodies.AskMany) -> Response:
        """Answer several questions, in order."""
        replies = await replies_to(body.questions, body.form, body.min_confidence)
        return _json(f'{{"answers": [{", ".join(reply.json for reply in replies)}]}}')

    @app.post("/run", response_model=bodies.Answer)
    async def run(body: bodies.RunProgram) -> Response:
        """Run a program, such as that of an answer's alternative."""
        [reply] = await pool.perform([tasks.Run(body.program, body.form)])
        return _json(reply.json)

    @app.get("/complete", response_model=list[bodies.Completion])
    def complete_name(
        q: Annotated[str, Query(max_length=MAX_QUESTION_CHARACTERS, description="A name or question, half typed.")],
        limit: Annotated[int, Query(ge=1, le=MAX_NAMES)] = 8,
    ) -> list[dict[str, Any]]:
        """Names that complete the last words typed."""
        return complete(pool.workspace, q, limit)

    @app.get("/overview")
    def overview() -> dict[str, Any]:
        """The graph's size, its commonest classes and relations with their counts, and example questions."""
        report = asdict(pool.workspace.report)
        return {
            **{name: report[name] for name in ("facts", "entities", "examples")},
            **{name: dict(report[name][:_OVERVIEW_TERMS]) for name in ("classes", "relations")},
        }

    @app.post("/feedback", status_code=201)
    def feedback(body: bodies.Feedback) -> dict[str, bool]:
        """Store a verdict for `kbqa train`. It is on disk when this returns."""
        if not (body.program or "answers" in body.model_fields_set):
            raise InputError("say what was right or wrong: give `answers` or `program`")
        workspace = pool.workspace
        workspace.catalog.add_feedback(body.question, body.answers, body.right, body.sparql, body.program)
        return {"stored": True}

    @app.get("/text2sparql")
    async def text2sparql(question: Annotated[bodies.QuestionText, Query()], dataset: str = "") -> bodies.Text2Sparql:
        """The TEXT2SPARQL protocol. `dataset` is only echoed. Declining gives a query that matches nothing."""
        [reply] = await replies_to([question], "brief")
        query = json.loads(reply.json)["sparql"] if reply.status == "answered" else MATCHES_NOTHING
        return bodies.Text2Sparql(dataset=dataset, question=question, query=query)

    @app.post("/gerbil")
    async def gerbil(query: Annotated[bodies.QuestionText, Form()], lang: Annotated[str, Form()] = "en") -> Response:
        """The GERBIL QA protocol, which answers in QALD JSON. `lang` is only echoed."""
        [reply] = await replies_to([query], "qald")
        entry = {"id": "1", "question": [{"language": lang, "string": query}], **json.loads(reply.json)}
        return _json(json.dumps({"questions": [entry]}))

    @app.get("/health")
    async def health(response: Response) -> dict[str, str | int]:
        """200 while at least one worker is ready, and 503 otherwise."""
        ready = pool.ready_workers
        response.status_code = 200 if ready else 503
        return {"status": "ok" if ready else "restarting", "workers": ready}

    @app.get("/metrics", response_class=Response)
    async def prometheus_metrics() -> Response:
        """Metrics in Prometheus's text format."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(PAGE / "index.html")

    app.mount("/page", StaticFiles(directory=PAGE))
    return app


def _json(text: str, status: int = 200) -> Response:
    return Response(text, status, media_type="application/json")


def _problem(detail: str, status: int) -> Response:
    detail = detail.encode(errors="replace").decode()
    return JSONResponse({"detail": detail}, status, {"Retry-After": "1"} if status == 429 else None)


async def _failure(_: Request, error: KbqaError) -> Response:
    return _problem(str(error), next(status for kind, status in _STATUSES if isinstance(error, kind)))


async def _invalid_request(_: Request, error: RequestValidationError) -> Response:
    """FastAPI's own response would repeat the whole input, however large."""
    if isinstance(error.body, bytes):
        return _problem("send the body as JSON, with the header `Content-Type: application/json`", 422)
    causes = (f"{'.'.join(map(str, cause['loc']))}: {cause['msg']}" for cause in error.errors()[:3])
    return _problem("; ".join(causes), 422)
