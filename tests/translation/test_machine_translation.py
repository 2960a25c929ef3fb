"""Each model family, as a tiny random model with that family's real tokenizer class."""

import json

import pytest
import sentencepiece
import torch
import transformers
from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES

from hf_slu import InputError
from hf_slu.core.records import to_record
from hf_slu.languages import list_languages
from hf_slu.translation import machine_translation
from hf_slu.translation.language_codes import configure_languages
from hf_slu.translation.machine_translation import translate_records

pytestmark = pytest.mark.filterwarnings("ignore:Recommended. pip install sacremoses")

SPECIAL_TOKENS = ["<s>", "<pad>", "</s>", "<unk>"]
LETTERS = list("▁abcdefghijklmnopqrstuvwxyzEFGH:.")
TOKEN_IDS = {"pad_token_id": 1, "eos_token_id": 2}
SIZES = {"d_model": 8, "encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8}
SIZES |= {"encoder_attention_heads": 1, "decoder_attention_heads": 1, **TOKEN_IDS}


def build_tokenizer(family, directory):
    extra_tokens = {"marian-multilingual": [">>fra<<", ">>hin<<"], "nllb": FAIRSEQ_LANGUAGE_CODES}
    tokens = SPECIAL_TOKENS + LETTERS + extra_tokens.get(family, [])
    vocabulary = {token: index for index, token in enumerate(tokens)}
    if family == "nllb":
        return transformers.NllbTokenizer(vocabulary, [])
    if family.startswith("t5"):
        return transformers.T5Tokenizer([(token, -1.0) for token in tokens], extra_ids=0)
    vocabulary_path, model_path = str(directory / "letters.json"), str(directory / "letters.model")
    (directory / "letters.json").write_text(json.dumps(vocabulary))
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(LETTERS[1:]),
        model_prefix=directory / "letters",
        model_type="char",
        minloglevel=2,
    )
    if family == "m2m100":
        return transformers.M2M100Tokenizer(vocabulary_path, model_path, src_lang="de")
    languages = {"source_lang": "en", "target_lang": "fr"} if family == "marian" else {}
    return transformers.MarianTokenizer(model_path, model_path, vocabulary_path, **languages)


def build_config(family):
    if family.startswith("marian"):
        return transformers.MarianConfig(vocab_size=400, decoder_start_token_id=1, **SIZES)
    if family.startswith("t5"):
        sizes = {"d_model": 8, "d_kv": 8, "d_ff": 8, "num_layers": 1, "num_heads": 1, **TOKEN_IDS}
        tasks = {"translation_en_to_fr": {"prefix": "to French: "}} if family == "t5" else None
        return transformers.T5Config(
            vocab_size=400, decoder_start_token_id=1, task_specific_params=tasks, **sizes
        )
    return transformers.M2M100Config(vocab_size=400, decoder_start_token_id=2, **SIZES)


@pytest.fixture
def save_model(tmp_path, monkeypatch):
    """A function that saves a family's model. Its generation config makes it output "z" and stop."""
    monkeypatch.setenv("HF_SLU_CACHE", str(tmp_path / "cache"))

    def save_model(family, stops=True):
        tokenizer, directory = build_tokenizer(family, tmp_path), tmp_path / family
        torch.manual_seed(0)
        model = transformers.AutoModelForSeq2SeqLM.from_config(build_config(family))
        z = tokenizer.convert_tokens_to_ids("z")
        model.generation_config.sequence_bias = [[[z], 100.0], [[z, 2], 200.0 * stops]]
        model.save_pretrained(directory)
        tokenizer.save_pretrained(directory)
        return directory

    return save_model


@pytest.fixture
def generations(monkeypatch):
    """The input and output ids of each call of `generate`."""
    calls, generate = [], transformers.GenerationMixin.generate

    def record_call(model, **inputs):
        calls.append((inputs["input_ids"].tolist(), (outputs := generate(model, **inputs)).tolist()))
        return outputs

    monkeypatch.setattr(transformers.GenerationMixin, "generate", record_call)
    return calls


def make_records(*texts, locale=None):
    return [to_record({"text": text, "locale": locale}) for text in texts]


@pytest.mark.parametrize(
    ("family", "tag", "input_prefix", "output_prefix"),
    [
        ("marian", "fr-FR", "▁Go.", "z"),
        ("marian-multilingual", "hi", ">>hin<<", "z"),
        ("m2m100", "hi-IN", "__en__", "__hi__"),
        ("nllb", "hi", "eng_Latn", "hin_Deva"),
        ("t5", "fr", "▁to▁French:▁Go.", "z"),
        ("t5-untyped", "hi", "▁translate▁English▁to▁Hindi:▁Go.", "z"),
    ],
)
def test_translate_records_sets_language_codes(
    family, tag, input_prefix, output_prefix, save_model, generations
):
    directory = save_model(family)
    assert translate_records(make_records("go"), directory, tag) == ["z"]
    [([input_ids], [output_ids])] = generations
    tokenizer = transformers.AutoTokenizer.from_pretrained(directory)
    assert "".join(tokenizer.convert_ids_to_tokens(input_ids)).startswith(input_prefix)
    assert tokenizer.convert_ids_to_tokens(output_ids[1]) == output_prefix


@pytest.mark.parametrize(
    ("family", "tag"),
    [("marian", "hi"), ("marian-multilingual", "de"), ("m2m100", "te"), ("nllb", "hi-Latn"), ("t5", "hi")],
)
def test_configure_languages_raises_on_unsupported_language(family, tag, tmp_path):
    with pytest.raises(InputError, match=f"does not support {tag}"):
        configure_languages(build_config(family), build_tokenizer(family, tmp_path), tag)


def test_every_language_has_distinct_nllb_code(tmp_path):
    config, tokenizer = build_config("nllb"), build_tokenizer("nllb", tmp_path)
    tags = [*(language.code for language in list_languages()), "zh-TW"]
    assert len({configure_languages(config, tokenizer, tag) for tag in tags}) == len(tags)


def test_translate_records_raises_on_encoder(tiny_encoder):
    with pytest.raises(InputError, match="Marian, M2M100, NLLB or T5 model, not bert"):
        translate_records(make_records("go"), tiny_encoder, "fr")


def test_translate_records_resumes_from_cache(save_model, generations, monkeypatch):
    directory, records = save_model("nllb"), make_records(*"abcdea")
    translate_batch = machine_translation._translate_batch

    def interrupt_second_batch(*arguments):
        if generations:
            raise KeyboardInterrupt
        return translate_batch(*arguments)

    monkeypatch.setattr(machine_translation, "_BATCH_SIZE", 3)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(machine_translation, "_translate_batch", interrupt_second_batch)
        translate_records(records, directory, "fr")
    for tag in ("fr", "fr", "hi"):
        assert translate_records(records, directory, tag) == ["z"] * 6
    assert [len(input_ids) for input_ids, _ in generations] == [3, 2, 3, 2]


def test_translate_records_adds_and_removes_sentence_punctuation(save_model, monkeypatch):
    outputs = {"Is it late?": "¿Es tarde?", "Stop.": "Para.", "Stop!": "¡Para!"}
    monkeypatch.setattr(machine_translation, "_translate_batch", lambda *arguments: outputs)
    records = make_records("is it late", "stop", "stop!")
    assert translate_records(records, save_model("nllb"), "es") == ["Es tarde", "Para", "¡Para!"]


def test_translate_records_leaves_untranslatable_records_blank(save_model):
    records = make_records("go", "go " * 100, "") + make_records("allez", locale="fr-FR")
    assert translate_records(records, save_model("marian"), "fr") == ["z", "", "", ""]
    assert translate_records(records[:1], save_model("marian", stops=False), "fr") == [""]
