"""The built-in corpora, read from a local copy or downloaded."""

import hashlib
import logging
import os
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ...core.errors import InputError
from ...file_utils import create_temporary_directory, get_cache_directory, write_atomically
from ..data_file import DataFile, DroppedFieldReport
from ..formats import seq_files
from ..formats.registry import read_file_records
from ..splits import find_split_in_path
from .archives import extract_archive, is_archive
from .temporary_files import get_extracted_directory

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Corpus:
    """A built-in corpus. `url` is an archive of `files` or, with a trailing slash, their directory."""

    name: str
    format: str
    locales: tuple[str, ...]
    files: tuple[str, ...]
    url: str
    license: str  # an SPDX identifier
    credit: str
    # The SHA-256 of the archive, under its file name, or of each of `files` whose digest is known.
    checksums: Mapping[str, str] = field(default_factory=dict)


_MASSIVE_LOCALES = """
af-ZA am-ET ar-SA az-AZ bn-BD ca-ES cy-GB da-DK de-DE el-GR en-US es-ES fa-IR fi-FI fr-FR he-IL hi-IN hu-HU
hy-AM id-ID is-IS it-IT ja-JP jv-ID ka-GE km-KH kn-IN ko-KR lv-LV ml-IN mn-MN ms-MY my-MM nb-NO nl-NL pl-PL
pt-PT ro-RO ru-RU sl-SL sq-AL sv-SE sw-KE ta-IN te-IN th-TH tl-PH tr-TR ur-PK vi-VN zh-CN zh-TW
"""
_XSID_LOCALES = "ar da de de-ba de-muc de-st en gsw id it ja kk lt nap nl no sr tr zh"

CORPORA = {
    corpus.name: corpus
    for corpus in (
        Corpus(
            name="massive",
            format="jsonl",
            locales=tuple(_MASSIVE_LOCALES.split()),
            files=("1.1/data/{locale}.jsonl",),
            url="https://amazon-massive-nlu-dataset.s3.amazonaws.com/amazon-massive-dataset-1.1.tar.gz",
            checksums={
                "amazon-massive-dataset-1.1.tar.gz": (
                    "4cba5faa11c71437928e17cb1b9b3d8b8e727e7ea363a3a9a8045e19c0491577"
                )
            },
            license="CC-BY-4.0",
            credit="MASSIVE 1.1 is by Amazon (FitzGerald et al.), built on SLURP, under CC BY 4.0.",
        ),
        Corpus(
            name="mtop",
            format="mtop",
            locales=("de", "en", "es", "fr", "hi", "th"),
            files=("{locale}/train.txt", "{locale}/eval.txt", "{locale}/test.txt"),
            url="https://dl.fbaipublicfiles.com/mtop/mtop.zip",
            checksums={"mtop.zip": "0c086500aed2ed48d3df383c91664b152e4a46e2adef6a635fa16d508ebaec0b"},
            license="CC-BY-SA-4.0",
            credit="MTOP is by Li et al., and licensed under CC BY-SA 4.0.",
        ),
        Corpus(
            name="snips",
            format="seq",
            locales=("en",),
            files=tuple(
                f"{split}/{file}" for split in ("train", "dev", "test") for file in seq_files.FILE_NAMES
            ),
            url="https://raw.githubusercontent.com/monologg/JointBERT/"
            "00324f60dda4a491b2913bc3065ae93966caea3f/data/snips/",
            checksums={
                "dev/label": "9c1dd041216f647bcfca838aaf1a48eb5781e4404256d31ff07cd38a5436c52f",
                "dev/seq.in": "64e0f6d8ad8aab3a3828164d7d53731a0993d3ca1aed437ceaca6d3d568d410e",
                "dev/seq.out": "712e6d34feb8d52d208b820a5f8bae6e6ff990f08374507dfde22de389088319",
                "test/label": "37a26da3ad079bb41c42c85a3a8f827eb47efec4c5917ce5d08f4b2736e4f830",
                "test/seq.in": "c1e341173fcea2951a8ca371956a6f81c76de87b9583c62eb87edd6158fa3a7c",
                "test/seq.out": "58c07c9097d5e1f78889765c2a535a160f6455b90b3142055c8051847afcca47",
                "train/label": "bfd7df6cf9dd76c5da5d8b61bc85f90386197bdd3d7510c1d324c051537b962f",
                "train/seq.in": "04ad1e3f2121d83c6478f9a4b17d2dbdc21d06d6127f73cb7af835ed733f9855",
                "train/seq.out": "fd5f2121d8055827e5d6b3d3bac30f3d7e94e82a5d437751960cbdd9e1b4f6d3",
            },
            license="CC0-1.0",
            credit="SNIPS is by Snips (Coucke et al.), and released under CC0.",
        ),
        Corpus(
            name="xsid",
            format="conll",
            locales=tuple(_XSID_LOCALES.split()),
            files=("{locale}.train.conll", "{locale}.valid.conll", "{locale}.test.conll"),
            url="https://raw.githubusercontent.com/mainlp/xsid/"
            "761d926c3f2e9f6bea13192d2f39cec1d04d9777/data/xSID-0.7/",
            checksums={
                "en.test.conll": "4d1590a0d9f63172c477a33046dd1821414990a44c6ff4de698a1c3b7dd3ac88",
                "en.valid.conll": "2d767f14a238dff33ddcd8411a54ce5a5b36ffb4058e8963b3860f588992722d",
                "ja.valid.conll": "e0ab6c083f7a1cb48b83868a7546dbd114172d9a5e25603d844e3c8a3897ab7f",
            },
            license="CC-BY-SA-4.0",
            credit="xSID 0.7 is by van der Goot et al., and licensed under CC BY-SA 4.0.",
        ),
    )
}


def find_corpus(source: object) -> Corpus | None:
    """Return the corpus for `name` or `name:locale`, unless a local path has that name."""
    if not isinstance(source, str | Path) or os.path.lexists(source):
        return None
    return CORPORA.get(str(source).partition(":")[0].lower())


def get_corpus_credit(source: object) -> str | None:
    """Return a sentence with the authors and the license if `source` is a built-in corpus, else None."""
    return getattr(find_corpus(source), "credit", None)


def get_corpus_license(source: object) -> str | None:
    """Return the SPDX license identifier if `source` is a built-in corpus, else None."""
    return getattr(find_corpus(source), "license", None)


def _resolve_locale(corpus: Corpus, requested: str) -> str:
    """Return `hi-IN` for `hi-IN`, `hi_in` or `hi`."""
    key = requested.replace("_", "-").lower()
    exact = [locale for locale in corpus.locales if locale.lower() == key]
    matches = exact or [locale for locale in corpus.locales if key in ("", locale.partition("-")[0])]
    return matches[0] if len(matches) == 1 else requested


def _find_existing_files(corpus: Corpus, files: list[str], root: Path) -> dict[str, Path]:
    for directory in (root / corpus.name, root):
        if paths := {file: directory / file for file in files if (directory / file).is_file()}:
            return paths
    return {}


def _open_files(corpus: Corpus, paths: Mapping[str, Path], locale: str) -> list[DataFile]:
    return [
        DataFile(str(path), path, corpus.format, split=find_split_in_path(file), locale=locale)
        for file, path in paths.items()
        if path.name not in seq_files.FILE_NAMES[1:]
    ]


def _download_corpus(corpus: Corpus, files: list[str], locale: str, directory: Path) -> None:
    """Download into `directory`, which is created only if every file is verified."""
    import pooch
    from huggingface_hub import constants

    if constants.HF_HUB_OFFLINE:
        raise InputError("HF_HUB_OFFLINE is set")
    logger.info("Downloading %s", corpus.url)
    pooch.get_logger().setLevel(logging.WARNING)
    if not corpus.url.endswith("/"):
        name = corpus.url.rpartition("/")[2]
        with create_temporary_directory() as parent:
            archive = pooch.retrieve(corpus.url, corpus.checksums[name], name, parent)
            extract_archive(Path(archive), corpus.url, directory)
        return
    with write_atomically(directory) as root:
        for file in files:
            try:
                pooch.retrieve(
                    corpus.url + file, corpus.checksums.get(file), Path(file).name, (root / file).parent
                )
            except OSError as error:
                # Most xSID locales have no train file.
                if not (file.endswith(".train.conll") and str(error).startswith("404")):
                    raise
        # This rejects a proxy's error page in place of a file whose digest is not known.
        for data_file in _open_files(corpus, _find_existing_files(corpus, files, root), locale):
            deque(read_file_records(data_file, None, True, DroppedFieldReport()), maxlen=0)


def resolve_corpus_files(corpus: Corpus, locale: str, data_dir: str | Path | None) -> dict[str, Path]:
    """Map the file names of one locale to local paths, downloading the files if necessary."""
    files = [file.format(locale=locale) for file in corpus.files]
    local_root = data_dir or os.environ.get("HF_SLU_DATA")
    is_known = locale in corpus.locales
    if local_root and (is_known or len(corpus.locales) > 1):
        root = Path(local_root).expanduser()
        if not root.exists():
            raise InputError(f"`data_dir` {local_root} does not exist")
        if paths := _find_existing_files(
            corpus, files, get_extracted_directory(root) if is_archive(root) else root
        ):
            return paths
    if not is_known:
        problem = f"has no locale {locale!r}" if locale else f"needs a locale, as in {corpus.name}:en"
        raise InputError(f"{corpus.name} {problem}; choose from {', '.join(corpus.locales)}")
    # The name depends on the URL and the checksums, so a download that they did not verify is not reused.
    version = hashlib.sha256(repr((corpus.url, corpus.checksums)).encode()).hexdigest()[:12]
    root = get_cache_directory("corpora") / "-".join(
        [corpus.name, version, *[locale] * corpus.url.endswith("/")]
    )
    try:
        if not root.exists():
            _download_corpus(corpus, files, locale, root)
    except (OSError, ValueError) as error:  # pooch raises ValueError for a wrong checksum.
        hint = f"put a copy at {Path('DIR', corpus.name, files[-1])} and set `data_dir` to DIR"
        raise InputError(f"{corpus.name}:{locale}: cannot download {corpus.url} ({error}); {hint}") from None
    if paths := _find_existing_files(corpus, files, root):
        return paths
    raise InputError(f"the download in {root} has no {files[-1]}")


def find_corpus_files(corpus: Corpus, locale: str, data_dir: str | Path | None) -> list[DataFile]:
    locale = _resolve_locale(corpus, locale)
    return _open_files(corpus, resolve_corpus_files(corpus, locale, data_dir), locale)
