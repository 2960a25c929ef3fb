"""The HTTP server."""

import asyncio
import gc
import logging
import socket
from typing import Any

import orjson
import uvicorn
from fastapi import FastAPI, Request, Response
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from ..core.errors import InputError
from ..core.predictor import Predictor, format_error_row
from ..core.records import Prediction
from ..core.version import __version__
from . import DEFAULT_MAX_BODY_SIZE, DEFAULT_MAX_QUEUE_LENGTH, rasa
from .batching import QueueFullError, RequestBatcher, Results
from .schemas import ParseRequest, PredictRequest, RequestOptions

logger = logging.getLogger(__name__)

# In seconds. Without it, a stalled upload would block shutdown.
BODY_TIMEOUT = 10
_RASA_PATH = "/model/parse"
_ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    400: {"description": "The body, an option or the text is invalid."},
    413: {"description": "The body or the list of texts is too large."},
    503: {"description": "The queue is full."},
}


def _create_response(content: Any, status_code: int = 200, headers: Any = None) -> Response:
    return Response(orjson.dumps(content), status_code, headers, "application/json")


async def _handle_error(request: Request, error: Exception) -> Response:
    if isinstance(error, QueueFullError):
        error = HTTPException(503, str(error), {"Retry-After": "1"})
    elif not isinstance(error, HTTPException):
        error = HTTPException(400, str(error))
    is_rasa = request.url.path.endswith(_RASA_PATH)
    content = rasa.format_error(error.status_code, error.detail) if is_rasa else {"error": error.detail}
    return _create_response(content, error.status_code, error.headers)


async def _read_body[Body: BaseModel](request: Request, schema: type[Body]) -> Body:
    # Most bodies arrive with the headers. Starting eagerly spares those requests the cost of a timer.
    task = asyncio.Task(request.body(), eager_start=True)
    try:
        body = task.result() if task.done() else await asyncio.wait_for(task, BODY_TIMEOUT)
    except TimeoutError, ClientDisconnect:
        message = f"the body did not arrive in {BODY_TIMEOUT} seconds"
        raise HTTPException(408, message, {"Connection": "close"}) from None
    try:
        return schema.model_validate_json(body)
    except ValidationError as error:
        # A union has an error for each member type (the third item of `loc`). The deepest is the cause.
        detail = max(error.errors(include_input=False), key=lambda detail: len(detail["loc"]))
        location = ".".join(map(str, detail["loc"][:2] + detail["loc"][3:]))
        raise InputError(f"{location or 'body'}: {detail['msg']}") from None


def _describe_body(schema: type[BaseModel]) -> dict[str, Any]:
    """Return the OpenAPI description of a body that the route reads itself, in order to time it out."""
    content = {"application/json": {"schema": schema.model_json_schema()}}
    return {"requestBody": {"required": True, "content": content}}


def _get_single_prediction(results: Results) -> Prediction:
    if isinstance(results[0], InputError):
        raise results[0]
    return results[0]


def create_app(
    predictor: Predictor,
    *,
    max_body_size: int = DEFAULT_MAX_BODY_SIZE,
    max_queue_length: int = DEFAULT_MAX_QUEUE_LENGTH,
    **options: Any,
) -> FastAPI:
    """Create the ASGI application.

    Args:
        predictor: The model.
        max_body_size: The maximum size of a request body in bytes. A larger one gets status 413.
        max_queue_length: The maximum number of utterances that are waiting or running. Past it, a request
            gets status 503.
        **options: Options of `Predictor.predict`, as the defaults of every request.

    Returns:
        An application with the routes `/predict`, `/model/parse` and `/health`.
    """
    for name, limit in {"max_body_size": max_body_size, "max_queue_length": max_queue_length}.items():
        if limit < 1:
            raise InputError(f"`{name}` must be at least 1, not {limit}")
    default_options = predictor.create_options(**options)
    batcher = RequestBatcher(predictor, default_options, max_queue_length)
    app = FastAPI(
        title="hf-slu",
        version=__version__,
        max_body_size=max_body_size,
        # Exception messages may quote an utterance.
        telemetry={"logs": False},
        exception_handlers=dict.fromkeys((HTTPException, InputError, QueueFullError), _handle_error),
    )

    async def predict_texts(texts: list[str], body: RequestOptions) -> Results:
        if len(texts) > max_queue_length:
            raise HTTPException(
                413, f"the request has {len(texts):,} texts, and the limit is {max_queue_length:,}"
            )
        utterances = [{"text": text, "locale": body.locale} for text in texts]
        return await batcher.predict(utterances, body.get_prediction_options())

    @app.post(
        "/predict",
        response_model=Prediction | list[Prediction],
        responses=_ERROR_RESPONSES,
        openapi_extra=_describe_body(PredictRequest),
    )
    async def predict_utterances(request: Request) -> Response:
        """Predict one text or a list. In a list, an invalid text gets an object with an `error` key."""
        body = await _read_body(request, PredictRequest)
        if body.text is not None:
            return _create_response(_get_single_prediction(await predict_texts([body.text], body)))
        texts = body.texts or []
        return _create_response(
            [
                format_error_row(text, str(result)) if isinstance(result, InputError) else result
                for text, result in zip(texts, await predict_texts(texts, body), strict=True)
            ]
        )

    @app.post(_RASA_PATH, responses=_ERROR_RESPONSES, openapi_extra=_describe_body(ParseRequest))
    async def parse_message(request: Request) -> Response:
        """Predict one text, with the request and response of Rasa's HTTP API."""
        body = await _read_body(request, ParseRequest)
        if "emulation_mode" in request.query_params:
            raise InputError("emulation_mode is not supported")
        if parse_result := rasa.parse_button_payload(body.text):
            return _create_response(parse_result)
        if body.top_k is None:
            body.top_k = default_options.top_k or rasa.RANKING_LENGTH
        prediction = _get_single_prediction(await predict_texts([body.text], body))
        return _create_response(rasa.format_parse_result(prediction))

    @app.get("/health")
    async def get_health() -> Response:
        """Report that the model is loaded, and how many utterances are waiting or running."""
        return _create_response({"status": "ok", "queue_length": batcher.queue_length})

    return app


def run_server(app: FastAPI, host: str = "127.0.0.1", port: int = 8000) -> None:
    """Serve `app` until SIGTERM or SIGINT, and then finish the requests in progress.

    Args:
        app: The result of `create_app`.
        host: The address to listen on.
        port: The port to listen on. With 0, the system chooses one, which is logged.
    """
    if not 0 <= port <= 65535:
        raise InputError(f"`port` must be between 0 and 65535, not {port}")
    is_ipv6 = ":" in host
    config = uvicorn.Config(app, access_log=False, log_level="warning")
    # Binding here makes a port that is in use an OSError, where uvicorn would exit the process.
    family = socket.AF_INET6 if is_ipv6 else socket.AF_INET
    with socket.create_server((host, port), family=family, backlog=config.backlog) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        logger.info("Serving on http://%s:%d", f"[{host}]" if is_ipv6 else host, listener.getsockname()[1])
        # The model and the modules live until exit, so the garbage collector need not scan them.
        gc.freeze()
        uvicorn.Server(config).run([listener])
