# SPDX-License-Identifier: Apache-2.0
"""The model types and the version numbers that stored models and exports record."""

from .errors import InputError

__version__ = "0.7.4"
FORMAT_VERSION = 4
BERT, BILSTM, LANGUAGE_MODEL = "bert-joint-intent-slot", "bilstm-nnlu", "lstm-language-model"


def check_format_version(version: int) -> None:
    if not isinstance(version, int):
        raise InputError(f"config.json is damaged: its format_version is {version!r}, not a number")
    if version > FORMAT_VERSION:
        raise InputError(
            f"the model is stored in format {version}, and hf-slu {__version__} reads formats up to "
            f"{FORMAT_VERSION}: upgrade hf-slu"
        )
