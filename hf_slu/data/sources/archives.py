"""Extracting zip and tar archives within the size limits."""

import logging
import stat
import tarfile
import zipfile
from pathlib import Path, PureWindowsPath

from ...core.errors import InputError
from ...file_utils import write_atomically
from ..formats.text_files import DECOMPRESSION_ERRORS, get_format_suffix
from ..limits import MAX_ARCHIVE_BYTES, check_archive_size

logger = logging.getLogger(__name__)


def is_archive(path: Path) -> bool:
    return get_format_suffix(path) in (".zip", ".tar", ".tgz")


def extract_archive(path: Path, name: str, directory: Path) -> None:
    """Atomically extract the regular files of the archive at `path`. Messages refer to it by `name`."""
    member_count = byte_count = 0

    def accept_member(member_name: str, size: int, is_special: bool) -> bool:
        nonlocal member_count, byte_count
        member_count, byte_count = member_count + 1, byte_count + size
        check_archive_size(name, member_count, byte_count, MAX_ARCHIVE_BYTES)
        # Windows paths have both separators and drives, so their rules are the stricter ones.
        if PureWindowsPath(member_name).anchor or ".." in PureWindowsPath(member_name).parts:
            raise InputError(f"{name}: {member_name!r} points outside the archive")
        if is_special:
            logger.warning("%s: skipped %r, which is a link or a device", name, member_name)
        return not is_special

    try:
        with write_atomically(directory) as temporary_path:
            temporary_path.mkdir()
            if path.suffix.lower() == ".zip":
                with zipfile.ZipFile(path) as archive:
                    entries = []
                    for entry in archive.infolist():
                        entry.filename = entry.filename.replace("\\", "/")
                        # zipfile reads no more than `file_size` bytes, so that value can be trusted.
                        if accept_member(
                            entry.filename, entry.file_size, stat.S_ISLNK(entry.external_attr >> 16)
                        ):
                            entries.append(entry)
                    archive.extractall(temporary_path, entries)
            else:
                with tarfile.open(path) as tar:
                    members = (
                        m for m in tar if not m.isdir() and accept_member(m.name, m.size, not m.isfile())
                    )
                    tar.extractall(temporary_path, members, filter="data")
    # zipfile raises RuntimeError for an encrypted member or an unsupported compression method.
    except (zipfile.BadZipFile, tarfile.TarError, RuntimeError, *DECOMPRESSION_ERRORS) as error:
        raise InputError(f"{name}: the archive cannot be read: {str(error).splitlines()[0]}") from None
