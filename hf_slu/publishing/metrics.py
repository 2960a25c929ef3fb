"""Pushing a metric as a Space that `evaluate.load` can use where hf-slu is not installed."""

from pathlib import Path
from typing import Unpack

from .. import RESOURCES
from ..core.errors import InputError
from ..integrations.evaluate_registration import METRICS
from ..reporting.cards import render_card
from .hub import CommitOptions, upload_files

LICENSE_NOTICE = b"""# SPDX-License-Identifier: Apache-2.0
# Part of hf-slu, under the Apache License, Version 2.0: https://www.apache.org/licenses/LICENSE-2.0
"""


def push_metric(
    metric: str,
    repo_id: str,
    private: bool = True,
    token: str | None = None,
    **commit_options: Unpack[CommitOptions],
) -> str:
    """Publish a metric with a copy of the scorer.

    Args:
        metric: "semer" or "irer".
        repo_id: The Space, such as "org/semer".
        private: Whether a new Space is private.
        token: A Hub access token; by default, the logged-in user's.
        commit_options: `revision`, `create_pr`, `commit_message` and `commit_description`.

    Returns:
        The URL of the pull request or the repository.
    """
    if metric not in METRICS:
        raise InputError(f"the metric must be one of {', '.join(METRICS)}, not {metric!r}")
    files = {
        name: (Path(__file__).parents[1] / name).read_bytes() for name in ("metric_base.py", "scoring.py")
    }
    # `evaluate` loads the script that is named after the Space, and downloads only its direct imports.
    script_name = f"{repo_id.rpartition('/')[2]}.py"
    if script_name in files or script_name.count(".") > 1:
        raise InputError(f"evaluate.load cannot import a Space named {repo_id}: choose another name")
    script = (RESOURCES / "metrics" / metric / f"{metric}.py").read_bytes()
    files[script_name] = script.replace(b"from hf_slu.", b"from .scoring import score\nfrom .")
    files = {name: LICENSE_NOTICE + code for name, code in files.items()}
    files["index.html"] = render_card("metric.html", metric=metric, repo_id=repo_id).encode()
    card = render_card("metric.md", metric=metric, repo_id=repo_id)
    return upload_files(files, card, repo_id, "space", private, token, **commit_options)
