"""Rendering of model, dataset and metric cards."""

import importlib.metadata
import json
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import huggingface_hub
import jinja2
from markupsafe import Markup

from .. import RESOURCES
from ..core.version import __version__
from ..languages import get_language_code
from .redaction import is_hub_id, redact_arguments, redact_name
from .tables import METRIC_NAMES, format_percent

# The cross-lingual tracks, by increasing exposure to the target language.
TRACKS = {
    "zero-shot": "no task text in the target language entered training",
    "unlabelled": "training also read target-language utterances, without their labels",
    "translations": "training also read unlabelled translations of its utterances",
    "few-shot": "training also read a small number of labelled target-language utterances",
    "supervised": "training read labelled utterances in a target language",
}
# The dependencies that a model's remote code imports.
REMOTE_CODE_PACKAGES = ("numpy", "pytorch-crf", "tokenizers", "torch", "transformers")


@dataclass(frozen=True)
class DataSource:
    """One dataset that a run read.

    Args:
        name: Its path, Hub id or corpus name.
        role: What it was used for, such as "train", "validation", "test" or "unlabelled". For
            "translations", `name` is their source, and for "machine translations", the model.
        rows: Its row count.
        credit: A sentence of attribution and licence.
    """

    name: str
    role: str = "train"
    rows: int | None = None
    credit: str | None = None


@dataclass(frozen=True, kw_only=True)
class ModelCardData:
    """What a model card states about a run. The card redacts local paths and tokens.

    Args:
        architecture: The architecture's name, for display.
        base_model: The model that training started from.
        languages: Language tags, such as "en-US" or "hi".
        domains: The domain labels.
        intents: The intent labels. A model without intents gets a language model's card.
        slots: The slot labels, not the BIO tags.
        data: The datasets that the run read.
        track: A key of `TRACKS`, or None without a target language.
        uses_wordfreq: Whether wordfreq's word lists shaped the vocabulary, the embeddings or a lexicon.
        scores: The scores on each dataset, by the dataset's name.
        match: How `scores` compared slots: "value" or "span".
        command: The command line, starting with "hf-slu".
    """

    architecture: str
    base_model: str | None = None
    languages: Sequence[str] = ()
    domains: Sequence[str] = ()
    intents: Sequence[str] = ()
    slots: Sequence[str] = ()
    data: Sequence[DataSource] = ()
    track: str | None = None
    uses_wordfreq: bool = False
    scores: Mapping[str, Mapping[str, float | None]] = field(default_factory=dict)
    match: str = "value"
    command: Sequence[str] = ()

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        """Return what the contents of config.json state about a model."""
        return cls(
            architecture=config.get("model_type", "unknown"),
            languages=config.get("labelled_languages", ()),
            domains=config.get("domains", ()),
            intents=config.get("intents", ()),
            slots=config.get("slot_labels", ()),
            track=config.get("track"),
            uses_wordfreq=config.get("uses_wordfreq", False),
        )


def render_card(template: str, **variables: Any) -> str:
    """Return the file `template` of model_cards/templates, rendered with HTML escaping."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(RESOURCES / "model_cards" / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(code=_format_code, redact=redact_name)
    return environment.get_template(template).render(variables)


def render_model_card(name: str, card_data: ModelCardData) -> str:
    """Return the README.md of the model whose directory is called `name`."""
    return render_card(
        "model.md" if card_data.intents else "language_model.md",
        name=name,
        card=card_data,
        version=__version__,
        tracks=TRACKS,
        score_rows=_format_score_rows(card_data.scores),
        # These are in front matter and code blocks, where Markdown does not decode HTML entities.
        requirements=Markup(shlex.join(_get_requirements())),
        metadata=Markup(_build_metadata(name, card_data).to_yaml()),
        model_assignment=Markup(_format_model_assignment(name)),
        command=Markup(shlex.join(redact_arguments(card_data.command))),
    )


def _get_requirements() -> list[str]:
    """Return this package's version specifiers for `REMOTE_CODE_PACKAGES`."""
    requirements = importlib.metadata.requires("hf-slu") or []
    return [
        line
        for line in requirements
        if ";" not in line and re.split("[<>=!~ ]", line)[0] in REMOTE_CODE_PACKAGES
    ]


def replace_repo_id(card: str, repo_id: str) -> str:
    """Return `card` with `repo_id` as the model in its usage snippets."""
    return re.sub(r'^MODEL = ".*"$', lambda _: _format_model_assignment(repo_id), card, flags=re.MULTILINE)


def _format_model_assignment(model: str) -> str:
    return f"MODEL = {json.dumps(model, ensure_ascii=False)}"


def _format_code(text: str) -> Markup:
    """Return `text` as inline code, with any Markdown or HTML in it escaped."""
    if text.isprintable() and not re.search(r"[`|<>]", text):
        return Markup(f"`{text}`")
    escaped = (character if character.isalnum() else f"&#{ord(character)};" for character in text)
    return Markup(f"<code>{''.join(escaped)}</code>")


def _format_score_rows(scores: Mapping[str, Mapping[str, float | None]]) -> dict[str, list[str]]:
    def format_cell(key: str, value: float | None) -> str:
        return format_percent(value) if key in METRIC_NAMES or value is None else f"{value:.4g}"

    return {
        METRIC_NAMES.get(key, key): [format_cell(key, other.get(key)) for other in scores.values()]
        for column in scores.values()
        for key in column
        if column[key] is not None
    }


def _build_metadata(name: str, card_data: ModelCardData) -> huggingface_hub.ModelCardData:
    results = [
        huggingface_hub.EvalResult(
            task_type="spoken-language-understanding" if card_data.intents else "text-generation",
            dataset_type=re.sub(r"[^A-Za-z0-9_./-]+", "-", redact_name(dataset)).strip("-") or "data",
            dataset_name=redact_name(dataset),
            metric_type=key,
            metric_name=METRIC_NAMES.get(key, key),
            metric_value=round(float(value), 4),
        )
        for dataset, scores in card_data.scores.items()
        for key, value in scores.items()
        if value is not None
    ]
    # The Hub rejects a `language` that is not an ISO 639 code, and a `base_model` that is not a repository.
    codes = dict.fromkeys(map(get_language_code, card_data.languages))
    return huggingface_hub.ModelCardData(
        model_name=name,
        library_name="transformers",
        language=[code for code in codes if re.fullmatch("[a-z]{2,3}", code)] or None,
        base_model=card_data.base_model if is_hub_id(card_data.base_model or "") else None,
        tags=["hf-slu", "intent-classification", "slot-filling"] if card_data.intents else ["hf-slu"],
        eval_results=results or None,
    )
