import socket
import sys
from types import SimpleNamespace

from playwright.sync_api import expect

from hf_slu.cli import main
from hf_slu.core.errors import InputError
from hf_slu.core.records import make_slot

MARKUP = "<img src=x> **b** ${7*7} {{7}}"


def test_app_listens_on_loopback_only(page, bilstm_model, monkeypatch, capsys):
    import gradio

    from hf_slu.loading import load_predictor

    text = "कल सुबह सात बजे का अलार्म लगाओ"
    [prediction] = load_predictor(bilstm_model).predict([text])

    def check_app(app):
        try:
            assert (app.server.config.host, app.share, app.analytics_enabled) == ("127.0.0.1", False, False)
            page.goto(capsys.readouterr().out.strip())
            submit_utterance(page, text)
            intent = page.locator("#intent textarea")
            expect(intent).to_have_value(f"{prediction['intent']} ({prediction['intent_score']:.2f})")
            expect(page.locator("#slots")).to_contain_text("सुबह")
            page.get_by_role("slider").fill("1")
            expect(intent).to_have_value(f"(not understood) ({prediction['intent_score']:.2f})")
        finally:
            app.close()

    monkeypatch.setenv("GRADIO_SERVER_NAME", "127.0.0.2")
    monkeypatch.setattr(gradio.Blocks, "block_thread", check_app)
    assert main(["app", str(bilstm_model), "--port", str(find_free_port())]) == 0


def test_app_escapes_utterances_and_labels(page):
    from hf_slu.reporting.app import launch_app

    def predict(texts, **_):
        if texts == ["too long"]:
            raise InputError(MARKUP)
        slot = {**make_slot(texts[0], f"slot {MARKUP}", 0, len(texts[0])), "score": 0.5, "canonical": 0}
        scores = {
            "intent_score": 0.5,
            "domain_score": 0.5,
            "alternatives": [{"intent": MARKUP, "score": 0.5}],
        }
        return [{"text": texts[0], "intent": MARKUP, "domain": MARKUP, "slots": [slot], **scores}]

    app = launch_app(SimpleNamespace(predict=predict, domains=[MARKUP]), MARKUP, find_free_port())
    try:
        page.goto(app.local_url)
        submit_utterance(page, f"say {MARKUP}")
        expect(page.locator("#slots")).to_contain_text(f"say {MARKUP}")
        expect(page.locator("#slots")).to_contain_text(f"slot {MARKUP} = 0")
        expect(page.locator("#alternatives")).to_contain_text(MARKUP)
        expect(page.locator("#utterance")).to_contain_text(MARKUP)
        expect(page.locator("img[src=x]")).to_have_count(0)
        submit_utterance(page, "too long")
        expect(page.locator("#intent textarea")).to_have_value(f"Error: {MARKUP}")
        expect(page.locator("img[src=x]")).to_have_count(0)
    finally:
        app.close()


def test_app_without_gradio_prints_install_command(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "gradio", None)
    assert main(["app", "model"]) == 2
    assert "pip install gradio" in capsys.readouterr().err


def submit_utterance(page, text):
    page.fill("#utterance textarea, #utterance input", text)
    page.get_by_role("button", name="Predict", exact=True).click()


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
