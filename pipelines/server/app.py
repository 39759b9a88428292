"""The application: its guards, its errors and the routes that need a graph."""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, Form, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from kbqa.errors import InputError, KbqaError, ModelError, ProgramError, StoreError, StoreTimeoutError, WorkspaceError
from kbqa.pipelines.server import bodies, limits, tasks
from kbqa.pipelines.server.asking import ASKING_PATHS, Asking, json_response
from kbqa.pipelines.server.completion import complete
from kbqa.pipelines.server.descriptions import describe_workspace
from kbqa.pipelines.server.feedback import Verdicts
from kbqa.pipelines.server.guard import Guard
from kbqa.pipelines.server.lane import QueueFullError
from kbqa.pipelines.server.metrics import Measured, Metrics
from kbqa.pipelines.server.pool import NoGraphError, Pool
from kbqa.pipelines.server.questions import task_or_error
from kbqa.state import MAX_QUESTION_CHARACTERS
from kbqa.textfiles import encodable

PAGE = Path(__file__).with_name("page")
# Unlike an empty VALUES block or LIMIT 0, this means the same to every store.
MATCHES_NOTHING = "SELECT ?answer WHERE { ?answer <urn:kbqa:declined> ?answer }"

_STATUSES: list[tuple[type[KbqaError], int]] = [
    (InputError, 422),
    (ProgramError, 422),
    (NoGraphError, 409),
    (QueueFullError, 429),
    (StoreTimeoutError, 504),
    (StoreError, 502),
    (WorkspaceError, 503),
    (ModelError, 503),
    (KbqaError, 500),
]
_PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": bodies.Problem, "description": "The request was refused."},
    "5XX": {"model": bodies.Problem, "description": "The store (502) or a model (503) failed, or time ran out (504)."},
}


def build_app(pool: Pool, token: str | None) -> FastAPI:
    # FastAPI's own documentation pages load their scripts from a CDN.
    app = FastAPI(title="kbqa", version=version("kbqa"), docs_url=None, redoc_url=None, responses=_PROBLEMS)
    metrics, verdicts = Metrics(pool), Verdicts()
    asking = Asking(pool, metrics, verdicts)
    app.add_middleware(Guard, token=token, roomy_paths=ASKING_PATHS)
    app.add_middleware(Measured, metrics=metrics)
    app.exception_handler(KbqaError)(_failure)
    app.exception_handler(RequestValidationError)(_invalid_request)
    app.include_router(asking.router)

    async def graph_reply(question: str, form: tasks.Form) -> tasks.Reply:
        pool.with_graph()
        [reply] = await asking.replies([task_or_error(question, None, form)], form)
        return reply

    @app.post("/run", response_model=bodies.Answer)
    async def run(body: bodies.RunProgram) -> Response:
        """Run a program, such as that of an answer's alternative."""
        [reply] = await pool.perform([tasks.Run(body.program, body.form)])
        return json_response(reply.json)

    @app.get("/complete", response_model=list[bodies.Completion])
    def complete_name(
        q: Annotated[str, Query(max_length=MAX_QUESTION_CHARACTERS, description="A name or question, half typed.")],
        limit: Annotated[int, Query(ge=1, le=limits.MAX_NAMES)] = 8,
    ) -> list[dict[str, Any]]:
        """Names that complete the last words typed."""
        return complete(pool.with_graph(), q, limit)

    @app.get("/overview", response_model=bodies.Overview)
    def overview() -> dict[str, Any]:
        """What the workspace holds, with example questions, and how much a question may bring."""
        allowed = {"image_bytes": limits.MAX_IMAGE_BYTES, "text_characters": limits.MAX_TEXT_CHARACTERS}
        return {**describe_workspace(pool.workspace), "limits": allowed}

    @app.post("/feedback", status_code=201)
    def feedback(body: bodies.Feedback) -> dict[str, bool]:
        """Store a verdict on an answer from the graph, for `kbqa train`. It is on disk when this returns."""
        verdicts.store(body, pool.with_graph())
        return {"stored": True}

    @app.get("/text2sparql")
    async def text2sparql(question: Annotated[bodies.QuestionText, Query()], dataset: str = "") -> bodies.Text2Sparql:
        """The TEXT2SPARQL protocol. `dataset` is only echoed. Unless the graph answers, the query matches nothing."""
        reply = await graph_reply(question, "brief")
        has_query = reply.status == "answered" and not reply.beyond_graph
        query = json.loads(reply.json)["sparql"] if has_query else MATCHES_NOTHING
        return bodies.Text2Sparql(dataset=dataset, question=question, query=query)

    @app.post("/gerbil")
    async def gerbil(query: Annotated[bodies.QuestionText, Form()], lang: Annotated[str, Form()] = "en") -> Response:
        """The GERBIL QA protocol, which answers in QALD JSON. `lang` is only echoed."""
        reply = await graph_reply(query, "qald")
        entry = {"id": "1", "question": [{"language": lang, "string": query}], **json.loads(reply.json)}
        return json_response(json.dumps({"questions": [entry]}))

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


def _problem(detail: str, status: int) -> Response:
    return JSONResponse({"detail": encodable(detail)}, status, {"Retry-After": "1"} if status == 429 else None)


async def _failure(_: Request, error: KbqaError) -> Response:
    return _problem(str(error), next(status for kind, status in _STATUSES if isinstance(error, kind)))


async def _invalid_request(_: Request, error: RequestValidationError) -> Response:
    """FastAPI's own response would repeat the whole input, however large."""
    if isinstance(error.body, bytes):
        advice = "send the body as JSON, with the header `Content-Type: application/json`. Files go to /ask/upload"
        return _problem(advice, 422)
    causes = (f"{'.'.join(map(str, cause['loc']))}: {cause['msg']}" for cause in error.errors()[:3])
    return _problem("; ".join(causes), 422)
