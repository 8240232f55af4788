"""The application, run by uvicorn in this very process, so that it ends whenever the command does."""

import contextlib
import json
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

import autoens
from autoens_plugins.server import bodies
from autoens_plugins.server.sockets import address, listen

JSON, FILES = "application/json", ("text/csv", "application/vnd.apache.parquet")
MOST_BODY_BYTES = 256 * 2**20
GRACE_SECONDS = 5  # for requests in flight


def _reply(content: Any, status: int = 200) -> Response:
    return Response(json.dumps(content, default=str), status, media_type=JSON)


def _refusal(status: int, cause: str) -> Response:
    return _reply({"error_code": "BAD_REQUEST", "message": cause}, status)


def _answer(model: autoens.Predictor, kind: str, body: bytes) -> Response:
    try:
        frame, warnings = model.answer(*bodies.parse(body)) if kind == JSON else model.answer(body)
    except autoens.AutoEnsError as error:
        return _refusal(400, str(error))
    names, columns = frame.columns.tolist(), (column.tolist() for _, column in frame.items())
    predictions = [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
    return _reply({"predictions": predictions} | ({"warnings": warnings} if warnings else {}))


def application(model: autoens.Predictor) -> Starlette:
    """The routes of MLflow's scoring server."""

    async def invocations(request: Request) -> Response:
        kind, _, charset = request.headers.get("content-type", "").lower().replace(" ", "").partition(";")
        if kind not in (JSON, *FILES) or charset not in ("", "charset=utf-8"):
            return _refusal(415, f"the Content-Type must be one of {', '.join((JSON, *FILES))}, in UTF-8")
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > MOST_BODY_BYTES:
                return _refusal(413, f"the body is over the limit of {MOST_BODY_BYTES // 2**20} MB")
        return await run_in_threadpool(_answer, model, kind, bytes(body))

    def saying(text: str) -> Any:
        return lambda _: Response(text, media_type=JSON)

    health = [Route(path, saying("\n")) for path in ("/ping", "/health")]
    routes = [Route("/invocations", invocations, methods=["POST"]), Route("/version", saying(version("mlflow")))]
    return Starlette(routes=routes + health)


def serve(path: Path, host: str, port: int, trust: bool) -> None:
    """Answer requests until interrupted."""
    with listen(host, port) as listener, contextlib.suppress(KeyboardInterrupt):
        app = application(autoens.load(path, trust=trust))
        config = uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=GRACE_SECONDS)
        print(f"Serving {path} at {address(host, port)}/invocations (Ctrl-C stops it)", file=sys.stderr, flush=True)
        uvicorn.Server(config).run([listener])
