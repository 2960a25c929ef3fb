"""A Gradio page for trying a model on utterances."""

from typing import Any

import gradio as gr

from ..core.errors import InputError
from ..core.predictor import Predictor
from ..core.records import MAX_TEXT_LENGTH, PredictedSlot

MAX_ALTERNATIVES = 5


def launch_app(predictor: Predictor, name: str, port: int | None = None) -> gr.Blocks:
    """Serve the page on the loopback interface, from a background thread.

    Args:
        predictor: The model's predictor.
        name: The model's name, for display.
        port: The TCP port; by default, the first free one from 7860.

    Returns:
        The running app, whose `local_url` is the page's URL.
    """
    app = _build_app(predictor, name)
    # These are explicit, because Gradio would otherwise read them from environment variables.
    app.launch(
        server_name="127.0.0.1",
        server_port=port,
        share=False,
        ssr_mode=False,
        mcp_server=False,
        theme=gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["monospace"]),
        footer_links=[],
        prevent_thread_lock=True,
        quiet=True,
    )
    return app


def _build_app(predictor: Predictor, name: str) -> gr.Blocks:
    def predict_utterance(text: str | None, min_score: float) -> tuple[Any, ...]:
        try:
            [prediction] = predictor.predict([text or ""], min_score=min_score, top_k=MAX_ALTERNATIVES)
        except InputError as error:
            # `gr.Error` would render the message, which can quote the utterance, as HTML.
            return f"Error: {error}", "", None, None, {"error": str(error)}
        entities = [{**slot, "entity": _format_slot(slot)} for slot in prediction["slots"]]
        return (
            _format_score(prediction["intent"] or "(not understood)", prediction["intent_score"]),
            _format_score(prediction["domain"] or "", prediction["domain_score"]),
            {"text": prediction["text"], "entities": entities},
            {other["intent"]: other["score"] for other in prediction["alternatives"]},
            prediction,
        )

    # Utterances and labels go only to components that show plain text, never to Markdown or HTML.
    with gr.Blocks(title="hf-slu", analytics_enabled=False) as app:
        utterance = gr.Textbox(
            label=f"Utterance for {name}",
            max_length=MAX_TEXT_LENGTH,
            autofocus=True,
            submit_btn="Predict",
            elem_id="utterance",
        )
        slots = gr.HighlightedText(label="Slots", elem_id="slots")
        with gr.Row():
            with gr.Column():
                intent = gr.Textbox(label="Intent", interactive=False, elem_id="intent")
                domain = gr.Textbox(label="Domain", interactive=False, visible=bool(predictor.domains))
                min_score = gr.Slider(0, 1, value=0, step=0.01, label="Minimum intent score")
            alternatives = gr.Label(label="Top intents", show_heading=False, elem_id="alternatives")
        with gr.Accordion("Prediction as JSON", open=False):
            record = gr.JSON(show_label=False)
        gr.on(
            [utterance.submit, min_score.change],
            predict_utterance,
            [utterance, min_score],
            [intent, domain, slots, alternatives, record],
        )
    return app


def _format_slot(slot: PredictedSlot) -> str:
    canonical = slot.get("canonical")
    return _format_score(
        slot["label"] if canonical is None else f"{slot['label']} = {canonical}", slot["score"]
    )


def _format_score(name: str, score: float | None) -> str:
    return name if score is None else f"{name} ({score:.2f})"
