"""MASSIVE 1.1: parallel utterances to a voice assistant, with the scenario as the domain."""

from .corpus_builder import CorpusBuilder, build_locale_configs


class Massive(CorpusBuilder):
    CORPUS = "massive"
    BUILDER_CONFIGS = build_locale_configs(CORPUS)
    DEFAULT_CONFIG_NAME = "en-US"
