"""Generates a synthetic-speech test set: rows spoken by Piper and transcribed by whisper-tiny.

It writes `references.jsonl` and `transcripts.txt` for `hf-slu evaluate`, and needs the `speech` extra.
"""

import argparse
import random
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig
from scipy.signal import resample_poly
from transformers import pipeline

from hf_slu.data import read_records, write_records

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
WHISPER_SAMPLE_RATE = 16_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_dir", type=Path)
    parser.add_argument("--data", default="massive:en-US")
    parser.add_argument("--rows", type=int, default=200)
    args = parser.parse_args()
    records = random.Random(0).sample(list(read_records(args.data, prefer="test", labelled=True)), args.rows)
    voice = PiperVoice.load(
        *(hf_hub_download("rhasspy/piper-voices", VOICE + suffix) for suffix in ("", ".json"))
    )
    # Zero noise makes synthesis deterministic.
    synthesis_config = SynthesisConfig(noise_scale=0.0, noise_w_scale=0.0)
    waveforms = [
        resample_poly(
            np.concatenate(
                [chunk.audio_float_array for chunk in voice.synthesize(record["text"], synthesis_config)]
            ),
            WHISPER_SAMPLE_RATE,
            voice.config.sample_rate,
        )
        for record in records
    ]
    asr_pipeline = pipeline("automatic-speech-recognition", "openai/whisper-tiny")
    transcripts = asr_pipeline(
        waveforms, batch_size=8, generate_kwargs={"language": "en", "num_beams": 1, "max_new_tokens": 48}
    )
    write_records(records, args.output_dir / "references.jsonl")
    lines = [" ".join(transcript["text"].split()) + "\n" for transcript in transcripts]
    (args.output_dir / "transcripts.txt").write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
