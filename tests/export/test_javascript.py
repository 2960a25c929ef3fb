import json
import subprocess
from pathlib import Path

import pytest

import hf_slu

EXAMPLE_DIRECTORY = Path(__file__).parents[2] / "examples/javascript"
pytestmark = pytest.mark.skipif(
    not (EXAMPLE_DIRECTORY / "node_modules").exists(), reason="run npm install in examples/javascript"
)


def get_labels(prediction):
    slots = [(slot["label"], slot["start"], slot["end"], slot["value"]) for slot in prediction["slots"]]
    return prediction["text"], prediction["domain"], prediction["intent"], slots


def test_example_predicts_as_python_does(model_and_export, texts):
    export, lines = model_and_export[1], [text for text in texts if "\n" not in text]
    command = ["node", EXAMPLE_DIRECTORY / "predict.js", export]
    output = subprocess.check_output(command, input="\n".join(lines).encode())
    predictions = [json.loads(line) for line in output.splitlines()]
    expected = hf_slu.load_predictor(export).predict(lines)
    assert list(map(get_labels, predictions)) == list(map(get_labels, expected))
    expected_scores = [prediction["intent_score"] for prediction in expected]
    assert [prediction["intent_score"] for prediction in predictions] == pytest.approx(
        expected_scores, abs=0.02
    )
