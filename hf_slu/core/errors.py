# SPDX-License-Identifier: Apache-2.0
"""The exception for invalid user input."""


class InputError(ValueError):
    """An invalid argument, file or record. The command line prints the message and exits with status 2."""
