"""Finding the data files of a directory, and the split of each."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from ...core.errors import InputError
from ...core.records import Record
from ..data_file import DataFile, DataOptions, DroppedFieldReport
from ..formats import seq_files
from ..formats.detection import SUFFIXES, detect_format
from ..formats.platforms import alexa, dialogflow, rasa
from ..formats.registry import FORMATS, read_file_records
from ..formats.text_files import get_format_suffix, read_document, read_head
from ..limits import MAX_YAML_LENGTH
from ..schema.columns import describe_column
from ..splits import SplitName, assign_splits, get_split_rank, has_split_word, parse_split_name
from .archives import is_archive
from .temporary_files import get_extracted_directory

logger = logging.getLogger(__name__)

_HIDDEN = re.compile(r"\.|~\$|(?:__MACOSX|__pycache__|node_modules)$")
_METADATA = re.compile(
    r"dataset_infos?\.json|(?:readme|licen[cs]e|notice|citation|changelog)(?:\.txt|\.md)?", re.I
)
# The number of leading records that are compared to detect a copy.
_SAMPLE_SIZE = 1000


def _list_files(directory: Path) -> Iterator[Path]:
    for path in sorted(directory.iterdir()):
        if _HIDDEN.match(path.name):
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and path.resolve() not in (directory.resolve(), *directory.resolve().parents):
            yield from _list_files(path)


def _find_rasa_data_directory(directory: Path) -> Path | None:
    """Return the `data` directory of a Rasa project, whose other directories hold no training data."""
    children = [
        path
        for path in directory.iterdir()
        if not (_HIDDEN.match(path.name) or _METADATA.fullmatch(path.name))
    ]
    # `directory` may be the project, its `data` directory, or the root of an archive that holds the project.
    for data in (
        directory / "data",
        directory,
        *(child / "data" for child in children if len(children) == 1),
    ):
        resolved = data.resolve()
        if resolved.name == "data" and resolved.is_dir():
            config = resolved.with_name("config.yml")
            has_pipeline = config.is_file() and re.search(rb"(?m)^(?:pipeline|recipe):", config.read_bytes())
            if has_pipeline or any(
                resolved.with_name(name).exists() for name in ("domain.yml", "domain.yaml", "domain")
            ):
                return data
    return None


def _has_locale(path: Path, locale: str) -> bool:
    pattern = rf"(?<![^\W_])(?<!-){re.escape(locale)}(?![^\W_])(?!-(?!train|dev|val|test))"
    return re.search(pattern, str(path), re.IGNORECASE) is not None


def _is_data_file(file: DataFile) -> bool:
    if file.format == "rasa":
        text = read_document(file, MAX_YAML_LENGTH).replace("\r", "\n")
        return rasa.has_nlu_key(text) or rasa.has_duckling(text)
    if file.format == "rasa_markdown":
        return file.path.stem.lower() != "readme"
    return get_format_suffix(file.path) != ".md" and not _METADATA.fullmatch(file.path.name)


def _is_rasa_file(file: DataFile) -> bool:
    return file.format.startswith("rasa") or (file.format == "json" and '"rasa_nlu_data"' in read_head(file))


def _read_sample(file: DataFile, report: DroppedFieldReport) -> list[Record]:
    """Return the first records of `file`. An invalid row ends the sample, and is reported when it is read."""
    records: list[Record] = []
    with suppress(InputError):
        for record in islice(read_file_records(file, None, False, report), _SAMPLE_SIZE):
            records.append(record)
    return records


def _check_no_copies(name: str, samples: dict[Path, list[Record]]) -> None:
    """Raise `InputError` if most utterances of one file also occur in another file of the same split."""
    first_files: dict[tuple[str | None, str], Path] = {}
    sizes = {}
    for path, records in samples.items():
        keys = {(record["locale"], record["text"]) for record in records}
        sizes[path] = len(keys)
        for other, count in Counter(first_files.setdefault(key, path) for key in keys).items():
            if other != path and count > min(sizes[path], sizes[other]) / 2:
                raise InputError(
                    f"{name}: {other} and {path} hold the same utterances; pass only one of them"
                )


def _parse_file_name(path: Path, file: DataFile, depth: int, intents: set[str]) -> SplitName:
    """Return the split that `path` names. Its first `depth` components count only with an exact name."""
    stem = path.name[: path.name.lower().rfind(get_format_suffix(path))]
    components = (*path.parent.parts, *([] if file.format == "seq" else [stem]))
    name = parse_split_name(components)
    if name.is_exact:
        is_named_after_intent = {intent.lower() for intent in intents} == {
            stem.lower()
        } and path.parent.parts == components[:depth]
    else:
        name = parse_split_name(components[depth:])
        is_named_after_intent = bool(intents) and all(
            has_split_word(intent, name.split) for intent in intents
        )
    return SplitName(None, components, False) if name.split and is_named_after_intent else name


def _select_files(name: str, files: dict[Path, DataFile]) -> dict[Path, DataFile]:
    """Assign splits to `files`, whose keys are relative paths, and omit the files that must not be read."""
    names, samples, definitions = {}, {}, {}
    # The depth of the directory that holds all the files, such as an archive's root.
    depth = len(Path(os.path.commonpath([path.parent for path in files])).parts)
    for path, file in files.items():
        report = DroppedFieldReport()
        samples[path] = _read_sample(file, report) if len(files) > 1 else []
        if report.row_counts.get(file.name) == 0 and FORMATS[file.format].has_entities:
            definitions[path] = file  # lookup tables or synonyms, without utterances
        elif describe_column("intent_score") not in report.counts:
            names[path] = _parse_file_name(
                path, file, depth, {record["intent"] or "" for record in samples[path]}
            )
    try:
        splits = assign_splits(names)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    for split in set(splits.values()):
        _check_no_copies(name, {path: samples[path] for path in splits if splits[path] == split})
    return {path: replace(files[path], split=split) for path, split in splits.items()} | definitions


def _find_project_files(files: dict[Path, DataFile], is_rasa_project: bool) -> dict[Path, DataFile]:
    """Return the training data of a Rasa project or an Alexa skill. It is empty for any other directory."""
    if is_rasa_project:
        return {path: file for path, file in files.items() if _is_rasa_file(file)}
    return {
        path: file
        for path, file in files.items()
        if file.format == "json" and alexa.is_model_head(read_head(file))
    }


def _log_skipped_files(name: str, paths: Iterable[Path]) -> None:
    skipped = [
        str(path) for path in paths if not (_METADATA.fullmatch(path.name) and path.suffix in ("", ".md"))
    ]
    if skipped:
        listed = ", ".join(skipped[:10]) + (", ..." if len(skipped) > 10 else "")
        logger.warning("%s: skipped %d file(s): %s", name, len(skipped), listed)


def find_directory_files(
    directory: Path, name: str, locale: str | None, options: DataOptions
) -> list[DataFile]:
    """Return the data files in `directory`, which messages call `name`, and log the skipped files."""
    rasa_data = _find_rasa_data_directory(directory)
    root = rasa_data.parent if rasa_data and rasa_data != directory else directory
    paths = [path.relative_to(directory) for path in _list_files(rasa_data or directory)]

    def open_file(path: Path) -> DataFile:
        return detect_format(
            DataFile(str(name / path), directory / path, "", options, None, locale, root=root)
        )

    if agents := [path for path in paths if dialogflow.is_agent_file(directory / path)]:
        if len(agents) > 1:
            raise InputError(f"{name} holds several agents, {agents[0]} and {agents[1]}; pass one of them")
        _log_skipped_files(name, (path for path in paths if not dialogflow.is_agent_member(path, agents[0])))
        return [open_file(agents[0])]
    if phrase_paths := [path for path in paths if dialogflow.is_phrase_file(directory / path)]:
        raise InputError(
            f"{name}: {phrase_paths[0]} belongs to a Dialogflow agent, but {dialogflow.AGENT_FILE} is "
            'missing; pass the directory that holds it and "intents", or create it with {"language": "en"}'
        )
    paths = [
        path
        for path in paths
        if (not locale or _has_locale(path, locale)) and path.name not in seq_files.FILE_NAMES[1:]
    ]
    readable = [
        path for path in paths if get_format_suffix(path) in SUFFIXES or path.name == seq_files.TOKENS
    ]
    if rasa_data and (config := rasa_data / ".." / "config.yml").is_file():
        readable.append(Path(os.path.relpath(config, directory)))
    files = {path: file for path in readable if _is_data_file(file := open_file(path))}
    # In a bot's project, names refer to intents and topics, not to splits.
    if project_files := _find_project_files(files, rasa_data is not None):
        files = project_files
    elif files:
        # Plain text next to labelled files is a list of labels or words.
        files = _select_files(
            name, {path: file for path, file in files.items() if file.format != "text"} or files
        )
    elif len(archives := list(filter(is_archive, paths))) == 1 and not is_archive(Path(name)):
        extracted = get_extracted_directory(directory / archives[0])
        return find_directory_files(extracted, str(name / archives[0]), locale, options)
    if not files:
        raise InputError(f"{name} holds no data files" + (f" for {locale!r}" if locale else ""))
    _log_skipped_files(name, (path for path in paths if path not in files))
    return sorted(files.values(), key=lambda file: get_split_rank(file.split))
