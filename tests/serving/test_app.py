"""The HTTP routes, batching and limits."""

import asyncio
import threading
from pathlib import Path

import httpx
import pytest
from fastapi import Depends, FastAPI, HTTPException

import hf_slu
from hf_slu.serving.app import create_app
from hf_slu.serving.rasa import format_parse_result

EXPORT = Path(__file__).parents[1] / "export" / "format_2" / "bilstm"
LONG_TEXT = "x" * 10_001


@pytest.fixture
def predictor():
    return hf_slu.load_predictor(EXPORT)


def create_client(app):
    return httpx.AsyncClient(
        transport=httpx.ASGITransport(app, raise_app_exceptions=False), base_url="http://test"
    )


def send_request(app, path, method="POST", **arguments):
    return asyncio.run(create_client(app).request(method, path, **arguments))


def post_concurrently(app, bodies):
    async def post_all():
        client = create_client(app)
        return await asyncio.gather(*(client.post("/predict", json=body) for body in bodies))

    return asyncio.run(post_all())


def test_predict_equals_predictor(predictor):
    app, texts = create_app(predictor), ["play jazz", "कल का मौसम", ""]
    options = {"top_k": 2, "intents": ["set_alarm", "turn_on"]}
    response = send_request(app, "/predict", json={"text": texts[0], **options})
    assert response.json() == predictor.predict(texts[:1], **options)[0]
    assert send_request(app, "/predict", json={"texts": texts}).json() == predictor.predict(texts)
    assert send_request(app, "/predict", json={"texts": []}).json() == []


def test_request_options_extend_server_defaults(predictor):
    app = create_app(predictor, min_score=1, slot_types={"day": "date"})
    body = {
        "text": "will it rain tomorrow",
        "reference_time": "2027-01-08T12:00:00",
        "slot_types": {"time": "time"},
    }
    prediction = send_request(app, "/predict", json=body).json()
    assert prediction["intent"] is None
    assert "2027-01-09" in [slot["canonical"] for slot in prediction["slots"]]
    assert send_request(app, "/predict", json=body | {"min_score": 0}).json()["intent"] is not None


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"{", "Invalid JSON"),
        (b'{"text": "\xff"}', "Invalid JSON"),
        (b"[]", "object"),
        (b"{}", "exactly one"),
        (b'{"text": "a", "texts": ["b"]}', "exactly one"),
        (b'{"text": 1}', "text: "),
        (b'{"text": "a", "intent": ["b"]}', "intent: Extra"),
        (b'{"text": "a", "intents": ["b"]}', "no intent 'b'"),
        (f'{{"text": "{LONG_TEXT}"}}'.encode(), "10,001 characters"),
    ],
    ids=range(9),
)
def test_predict_rejects_invalid_body(predictor, content, message):
    response = send_request(create_app(predictor), "/predict", content=content)
    assert response.status_code == 400
    assert message in response.json()["error"]


def test_invalid_text_in_list_gets_error_row(predictor):
    rows = send_request(create_app(predictor), "/predict", json={"texts": ["stop", LONG_TEXT, "go"]}).json()
    assert ["error" in row for row in rows] == [False, True, False]


def test_size_limits_return_413(predictor):
    async def generate_chunks():
        for _ in range(20):
            yield b" " * 10

    app = create_app(predictor, max_body_size=100, max_queue_length=2)
    for arguments in [
        {"json": {"text": "x" * 100}},
        {"content": generate_chunks()},
        {"json": {"texts": ["a"] * 3}},
    ]:
        assert send_request(app, "/predict", **arguments).status_code == 413


def test_stalled_body_returns_408(predictor, monkeypatch):
    async def generate_chunks():
        yield b"{"
        await asyncio.sleep(60)

    monkeypatch.setattr("hf_slu.serving.app.BODY_TIMEOUT", 0.01)
    assert send_request(create_app(predictor), "/predict", content=generate_chunks()).status_code == 408


def test_concurrent_requests_share_batches(predictor):
    backend, batch_sizes = predictor.backend, []
    predictor.backend = lambda batch: (batch_sizes.append(len(batch["input_ids"])), backend(batch))[1]
    bodies = [{"text": f"play song {index}", "top_k": 1 + index % 3} for index in range(32)]
    predictions = [response.json() for response in post_concurrently(create_app(predictor), bodies)]
    assert [{"text": row["text"], "top_k": len(row["alternatives"])} for row in predictions] == bodies
    assert sum(batch_sizes) == 32
    assert len(batch_sizes) <= 4


def test_failing_request_does_not_affect_its_batch(predictor):
    backend = predictor.backend

    def fail_on_long_text(batch):
        if batch["first_pieces"].shape[1] > 5:
            raise RuntimeError("bug")
        return backend(batch)

    predictor.backend = fail_on_long_text
    bodies = [{"text": "stop"}, {"text": "stop " * 9}, {"text": "stop", "top_k": 0}, {"text": "go"}]
    responses = post_concurrently(create_app(predictor), bodies)
    assert [response.status_code for response in responses] == [200, 500, 400, 200]


def test_full_queue_returns_503_and_recovers(predictor):
    backend, release = predictor.backend, threading.Event()
    predictor.backend = lambda batch: (release.wait(60), backend(batch))[1]

    async def overfill_queue():
        client = create_client(create_app(predictor, max_queue_length=2))
        accepted = asyncio.create_task(client.post("/predict", json={"texts": ["a", "b"]}))
        while not accepted.done() and (await client.get("/health")).json()["queue_length"] < 2:
            await asyncio.sleep(0.001)
        rejected = await client.post("/predict", json={"text": "c"})
        release.set()
        return await accepted, rejected, await client.post("/predict", json={"text": "c"})

    responses = asyncio.run(overfill_queue())
    assert [response.status_code for response in responses] == [200, 503, 200]
    assert responses[1].headers["Retry-After"] == "1"


def test_parse_follows_rasa_format(predictor):
    text = "send a message to fatima"
    body = {"token": None, "text": text, "message_id": "abc"}
    result = send_request(create_app(predictor), "/model/parse", json=body).json()
    prediction = predictor.predict([text])[0]
    assert result["text"] == text
    assert result["intent"] == {"name": prediction["intent"], "confidence": prediction["intent_score"]}
    assert result["intent_ranking"][0] == result["intent"]
    assert len(result["intent_ranking"]) == len(predictor.intents)
    assert {"entity": "contact", "start": 18, "end": 24, "value": "Canonical"}.items() <= result["entities"][
        -1
    ].items()


def test_parse_returns_fallback_intent_below_min_score(predictor):
    response = send_request(create_app(predictor, min_score=1), "/model/parse", json={"text": "stop"})
    assert response.json()["intent"]["name"] == "nlu_fallback"


def test_parse_reads_button_payload(predictor):
    text = '/inform@0.5{"city": ["Pune", "Goa"], "count": 2}'
    result = send_request(create_app(predictor), "/model/parse", json={"text": text}).json()
    assert result["intent"] == {"name": "inform", "confidence": 0.5}
    assert [(item["entity"], item["value"]) for item in result["entities"]] == [
        ("city", "Pune"),
        ("city", "Goa"),
        ("count", 2),
    ]


@pytest.mark.parametrize(("query", "body"), [("", {}), ("?emulation_mode=LUIS", {"text": "stop"})])
def test_parse_errors_follow_rasa_format(predictor, query, body):
    error = send_request(create_app(predictor), f"/model/parse{query}", json=body).json()
    assert {"status": "failure", "reason": "BadRequest", "code": 400}.items() <= error.items()


def test_format_parse_result_splits_role_and_keeps_zero_value():
    slot = {"label": "amount.from", "start": 0, "end": 4, "value": "zero", "score": 1.0, "canonical": 0}
    prediction = {
        "text": "zero",
        "intent": "pay",
        "slots": [slot],
        "alternatives": [{"intent": "pay", "score": 1}],
    }
    entity = format_parse_result(prediction)["entities"][0]
    assert (entity["entity"], entity["role"], entity["value"]) == ("amount", "from", 0)


def test_openapi_describes_routes(predictor):
    paths = send_request(create_app(predictor), "/openapi.json", "GET").json()["paths"]
    assert paths.keys() == {"/predict", "/model/parse", "/health"}
    schema = paths["/predict"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    assert {"text", "texts", "intents", "slot_values", "slot_types", "reference_time"} <= schema[
        "properties"
    ].keys()


def test_included_routes_run_the_applications_dependencies(predictor):
    def reject_request():
        raise HTTPException(401)

    app = FastAPI()
    app.include_router(create_app(predictor).router, dependencies=[Depends(reject_request)])
    assert send_request(app, "/predict", json={"text": "play jazz"}).status_code == 401


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ("Asha", "slot_values.contact: Input should be a valid array"),
        (["Asha", 5], "slot_values.contact.1: Input should be a valid string"),
        ({"Asha": "ash"}, "slot_values.contact.Asha: Input should be a valid array"),
    ],
)
def test_predict_names_the_invalid_item_of_slot_values(predictor, values, expected):
    body = {"text": "call asha", "slot_values": {"contact": values}}
    assert send_request(create_app(predictor), "/predict", json=body).json() == {"error": expected}
