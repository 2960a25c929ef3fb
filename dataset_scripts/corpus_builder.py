"""The base class of the builders. `hf_slu.data` finds, downloads and reads the corpora."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import datasets
from datasets.exceptions import DatasetGenerationError
from datasets.fingerprint import Hasher

from hf_slu import data as readers
from hf_slu.core import records
from hf_slu.data.sources.corpora import CORPORA, resolve_corpus_files
from hf_slu.data.sources.temporary_files import compute_sha256


def build_locale_configs(corpus: str) -> list[datasets.BuilderConfig]:
    return [datasets.BuilderConfig(name=locale) for locale in CORPORA[corpus].locales]


class CorpusBuilder(datasets.GeneratorBasedBuilder):
    """A config is a locale. The corpus is read from `data_dir` or `HF_SLU_DATA`, else downloaded."""

    CORPUS: str

    def _info(self) -> datasets.DatasetInfo:
        corpus = CORPORA[self.CORPUS]
        return datasets.DatasetInfo(
            description=corpus.credit, license=corpus.license.lower(), features=readers.get_record_features()
        )

    def download_and_prepare(self, *args: Any, **kwargs: Any) -> None:
        # `datasets` derives its cache key from the options alone, and would return stale rows after an edit.
        data = resolve_corpus_files(CORPORA[self.CORPUS], self.config.name, self.config.data_dir)
        code = [*sorted(Path(readers.__file__).parent.rglob("*.py")), Path(records.__file__), Path(__file__)]
        digests = list(data), [compute_sha256(path) for path in (*data.values(), *code)]
        self.config_id = f"{self.config.name}-{Hasher.hash(digests)}"
        self._cache_dir = self._build_cache_dir()
        # The row counts of an earlier run would be checked against the new rows.
        self.info.splits = None
        try:
            super().download_and_prepare(*args, **kwargs)
        except DatasetGenerationError as error:
            if isinstance(error.__cause__, records.InputError):
                raise error.__cause__ from None
            raise

    def _open_reader(self) -> readers.DataReader:
        options = readers.DataOptions(data_dir=self.config.data_dir)
        return readers.DataReader(f"{self.CORPUS}:{self.config.name}", options)

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        splits = self._open_reader().splits or ["train"]
        return [datasets.SplitGenerator(split, {"split": split}) for split in splits]

    def _generate_examples(self, split: str) -> Iterator[tuple[int, records.Record]]:
        yield from enumerate(self._open_reader().read_split(split))
