"""An export's model card, which keeps the attribution and the limits from the source model's card."""

import re
from collections.abc import Sequence

from huggingface_hub import ModelCard, ModelCardData

from ..languages import Language

_COPIED_METADATA_KEYS = ("license", "language", "base_model", "datasets")
_COPIED_SECTION_PATTERN = re.compile(r"## (training|limit|licen[cs]e|credit|citation)", re.IGNORECASE)
_COMMAND_PATTERN = re.compile(r"\n```bash\n.*?\n```\n", re.DOTALL)
_USAGE = """# An int8 export of an hf-slu model

Predicts an utterance's intent and slots. It needs only `pip install onnxruntime tokenizers numpy`.

    python predict.py "wake me up at seven"

`predict.py` and `runtime.zip` are part of hf-slu, under the Apache License 2.0.

"""


def render_export_card(model_card: str, languages: Sequence[Language]) -> str:
    """Return the export's README.md. `model_card` is the source model's, and may be empty."""
    source = ModelCard(model_card or "---\n{}\n---\n", ignore_metadata_errors=True)
    metadata = {key: value for key, value in source.data.to_dict().items() if key in _COPIED_METADATA_KEYS}
    introduction, *sections = re.split(r"^(?=## )", source.text, flags=re.MULTILINE)
    bullets = [line for line in introduction.splitlines() if line.startswith("- ")]
    if languages:
        names = ", ".join(language.name for language in languages)
        bullets.append(f"- **Vocabulary:** trimmed to the scripts of {names}")
    body = _COMMAND_PATTERN.sub("", "".join(filter(_COPIED_SECTION_PATTERN.match, sections)))
    front_matter = ModelCardData(**metadata, library_name="onnx", tags=["hf-slu"]).to_yaml()
    return f"---\n{front_matter}\n---\n\n{_USAGE}" + "\n".join([*bullets, "", body])
