"""xSID 0.7: parallel validation and test sets, with the slots of the tag column."""

from .corpus_builder import CorpusBuilder, build_locale_configs


class Xsid(CorpusBuilder):
    CORPUS = "xsid"
    BUILDER_CONFIGS = build_locale_configs(CORPUS)
    DEFAULT_CONFIG_NAME = "en"
