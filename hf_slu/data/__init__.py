"""Reading and writing utterance records.

Importing this package loads no torch, transformers, datasets or pyarrow; each reader imports what it needs.
"""

from .arrow import filter_dataset, get_record_features, to_dataset
from .conversion import convert_data
from .data_file import DEFAULT_OPTIONS, DataOptions, DroppedFieldReport
from .entities import SlotDefinitions, merge_slot_values
from .formats.detection import FORMAT_NAMES, SUFFIXES
from .formats.platforms.templates import group_by_template
from .formats.text_files import get_format_suffix, read_lines
from .inspection import find_multi_domain_intents, find_similar_labels, inspect_data, normalize_utterance
from .prediction_io import (
    InputRow,
    merge_extra_columns,
    read_input_batches,
    write_predictions,
)
from .reading import DataReader, load_data, locate_long_text_errors, read_records
from .slot_values import read_slot_definitions, read_slot_values
from .sources.corpora import get_corpus_credit, get_corpus_license
from .sources.resolution import Source, open_data_file
from .writing import WRITERS, write_records

__all__ = [
    "DEFAULT_OPTIONS",
    "FORMAT_NAMES",
    "SUFFIXES",
    "WRITERS",
    "DataOptions",
    "DataReader",
    "DroppedFieldReport",
    "InputRow",
    "SlotDefinitions",
    "Source",
    "convert_data",
    "filter_dataset",
    "find_multi_domain_intents",
    "find_similar_labels",
    "get_corpus_credit",
    "get_corpus_license",
    "get_format_suffix",
    "get_record_features",
    "group_by_template",
    "inspect_data",
    "load_data",
    "locate_long_text_errors",
    "merge_extra_columns",
    "merge_slot_values",
    "normalize_utterance",
    "open_data_file",
    "read_input_batches",
    "read_lines",
    "read_records",
    "read_slot_definitions",
    "read_slot_values",
    "to_dataset",
    "write_predictions",
    "write_records",
]
