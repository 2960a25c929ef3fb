"""Size limits on input. Formats that stream row by row have no limit on the file size."""

from ..core.errors import InputError

MIB = 2**20

MAX_LINE_LENGTH = 1_000_000
MAX_JSON_LENGTH = 128 * MIB
MAX_JSON_CONTAINERS = 10_000_000
MAX_YAML_LENGTH = 16 * MIB
MAX_YAML_DEPTH = 32
MAX_WORKBOOK_BYTES = 512 * MIB
MAX_SHEET_ROWS = 2**20
MAX_ARCHIVE_BYTES = 4096 * MIB
MAX_ARCHIVE_MEMBERS = 100_000


def check_archive_size(name: str, member_count: int, byte_count: int, max_bytes: int) -> None:
    """Raise `InputError` if the archive `name` has too many members or extracts to over `max_bytes`."""
    if member_count > MAX_ARCHIVE_MEMBERS:
        raise InputError(f"{name}: the archive is over the limit of {MAX_ARCHIVE_MEMBERS:,} files")
    if byte_count > max_bytes:
        raise InputError(f"{name}: the extracted size is over the limit of {max_bytes // MIB:,} MiB")
