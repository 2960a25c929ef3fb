# SPDX-License-Identifier: Apache-2.0
"""The `org/name@revision` syntax."""

from pathlib import Path


def split_revision(name_or_path: str | Path) -> tuple[str, str | None]:
    """Return a Hub id and its revision: a branch, tag, commit or "refs/pr/N". A local path has none."""
    name, _, revision = str(name_or_path).partition("@")
    return (name, revision) if revision and not Path(name_or_path).exists() else (str(name_or_path), None)
