"""MTOP: utterances in six languages, with the outermost intent and slots of each logical form."""

from .corpus_builder import CorpusBuilder, build_locale_configs


class Mtop(CorpusBuilder):
    CORPUS = "mtop"
    BUILDER_CONFIGS = build_locale_configs(CORPUS)
    DEFAULT_CONFIG_NAME = "en"
