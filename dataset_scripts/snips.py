"""SNIPS: English utterances with seven intents, in the usual 13,084 / 700 / 700 split."""

from .corpus_builder import CorpusBuilder, build_locale_configs


class Snips(CorpusBuilder):
    CORPUS = "snips"
    BUILDER_CONFIGS = build_locale_configs(CORPUS)
    DEFAULT_CONFIG_NAME = "en"
