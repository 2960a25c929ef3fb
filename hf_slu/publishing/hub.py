"""The Hub requests of every push."""

from collections.abc import Mapping
from pathlib import Path
from typing import TypedDict
from urllib.parse import quote

import yaml
from huggingface_hub import CommitOperationAdd, HfApi, RepoCard
from huggingface_hub.errors import HFValidationError
from huggingface_hub.utils import httpx

from ..core.errors import InputError


class CommitOptions(TypedDict, total=False):
    """The keyword arguments of every push, named as in `huggingface_hub`.

    Args:
        revision: The branch to commit to, which is created if it is missing, or an open pull request such as
            "refs/pr/1". By default, "main".
        create_pr: Whether to open a pull request against `revision`, instead of committing to it.
        commit_message: The commit's summary, which is also the pull request's title.
        commit_description: The commit's body.
    """

    revision: str | None
    create_pr: bool
    commit_message: str | None
    commit_description: str | None


def upload_files(
    files: Mapping[str, Path | bytes],
    card: str,
    repo_id: str,
    repo_type: str,
    private: bool,
    token: str | None,
    *,
    revision: str | None = None,
    create_pr: bool = False,
    commit_message: str | None = None,
    commit_description: str | None = None,
) -> str:
    """Upload `files`, keyed by path, and `card` as README.md in one commit. A missing repository is created.

    Returns:
        The URL of the new pull request, or else of the repository at `revision`.
    """
    api = HfApi(token=token)
    is_pull_request = revision is not None and revision.startswith("refs/pr/")
    if create_pr and is_pull_request:
        raise InputError(f"`create_pr` needs a branch, but `revision` {revision} is a pull request")
    additions = [
        CommitOperationAdd(name, content) for name, content in {**files, "README.md": card.encode()}.items()
    ]
    sdk = "static" if repo_type == "space" else None
    try:
        _validate_card(card, repo_type)
        repo = api.create_repo(repo_id, repo_type=repo_type, private=private, space_sdk=sdk, exist_ok=True)
        if revision and revision != "main" and not is_pull_request:
            api.create_branch(repo.repo_id, branch=revision, repo_type=repo_type, exist_ok=True)
        commit = api.create_commit(
            repo.repo_id,
            additions,
            repo_type=repo_type,
            revision=revision,
            create_pr=create_pr,
            commit_message=commit_message or "Upload with hf-slu",
            commit_description=commit_description,
        )
    except (HFValidationError, httpx.HTTPError) as error:
        raise InputError(f"could not push {repo_id} to {api.endpoint}: {error}") from None
    return commit.pr_url or (f"{repo}/tree/{quote(revision, safe='')}" if revision else str(repo))


def _validate_card(card: str, repo_type: str) -> None:
    """Ask the Hub to validate the metadata. `create_commit` does so too, but after the repository exists."""
    try:
        RepoCard(card).validate(repo_type)
    except (ValueError, yaml.YAMLError) as error:
        raise InputError(f"the metadata in README.md is invalid, so nothing was pushed: {error}") from None
