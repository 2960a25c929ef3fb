"""A mock Hub on the loopback interface, which serves the real client."""

import base64
import hashlib
import json
import os
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest

REPO = r"(?P<kind>model|dataset|space)s/(?P<name>[^/]+/[^/]+)"
REVISION = "(?P<revision>[^/]+)"


class Repo:
    def __init__(self, private):
        self.private = private
        self.snapshots = {"0" * 40: {}}  # commit hash -> files
        self.refs = {"main": "0" * 40}
        self.commits = []  # (revision, message)

    def resolve_revision(self, revision):
        return self.refs.get(revision, revision)

    def get_files(self, revision):
        return self.snapshots[self.resolve_revision(revision)]

    @property
    def files(self):
        return self.get_files("main")


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.lfs_objects = {}, {}


class Handler(BaseHTTPRequestHandler):
    """Each route reads `body`, and `repo` and `revision` where the path has them."""

    def get_repo_url(self, kind, name):
        return f"{self.server.url}/{'' if kind == 'model' else kind + 's/'}{name}"

    def create_repo(self):
        request = json.loads(self.body)
        kind = request.get("type") or "model"
        name = f"{request.get('organization') or 'me'}/{request['name']}"
        private = request.get("private") or request.get("visibility") == "private"
        self.server.repos.setdefault((kind, name), Repo(private))
        return {"url": self.get_repo_url(kind, name)}

    def validate_card(self):
        if "\nlicense: invalid\n" in json.loads(self.body)["content"]:
            self.status = 400
            return {"errors": [{"message": '"license" must be one of [apache-2.0, mit]'}]}
        return {}

    def create_branch(self, branch):
        if branch in self.repo.refs:
            self.status = 409
        self.repo.refs.setdefault(branch, self.repo.refs["main"])
        return {}

    def get_upload_modes(self):
        paths = [file["path"] for file in json.loads(self.body)["files"]]
        modes = [
            "lfs" if path.endswith((".safetensors", ".parquet", ".onnx")) else "regular" for path in paths
        ]
        files = zip(paths, modes, strict=True)
        return {"files": [{"path": path, "uploadMode": mode, "shouldIgnore": False} for path, mode in files]}

    def get_upload_urls(self):
        objects = json.loads(self.body)["objects"]
        for file in objects:
            file["actions"] = {"upload": {"href": f"{self.server.url}/lfs/{file['oid']}"}}
        return {"objects": objects}

    def store_lfs_object(self, oid):
        self.server.lfs_objects[oid] = self.body
        return {}

    def create_commit(self):
        repo, revision, files = self.repo, self.revision, dict(self.repo.get_files(self.revision))
        header, *changes = map(json.loads, self.body.splitlines())
        for change in changes:
            file = change["value"]
            if change["key"] == "file":
                files[file["path"]] = base64.b64decode(file["content"])
            elif change["key"] == "lfsFile":
                files[file["path"]] = self.server.lfs_objects[file["oid"]]
        url, commit_hash = self.get_repo_url(self.kind, self.name), f"{len(repo.snapshots):040}"
        response = {"commitUrl": f"{url}/commit/{commit_hash}", "commitOid": commit_hash}
        if "create_pr=1" in self.path:
            number = 1 + sum(ref.startswith("refs/pr/") for ref in repo.refs)
            revision, response["pullRequestUrl"] = f"refs/pr/{number}", f"{url}/discussions/{number}"
        repo.snapshots[commit_hash], repo.refs[revision] = files, commit_hash
        repo.commits.append((revision, header["value"]["summary"]))
        return response

    def get_repo_info(self):
        siblings = [{"rfilename": path} for path in self.repo.get_files(self.revision)]
        commit_hash = self.repo.resolve_revision(self.revision)
        return {"id": self.name, "sha": commit_hash, "private": self.repo.private, "siblings": siblings}

    def list_tree(self, directory=""):
        files = self.repo.get_files(self.revision)
        entries = [
            {"type": "file", "path": path, "size": len(content), "oid": hashlib.sha1(content).hexdigest()}
            for path, content in files.items()
        ]
        directories = {path.rpartition("/")[0] for path in files} - {""}
        if directory and directory not in directories:
            raise KeyError(directory)
        entries += [{"type": "directory", "path": path, "oid": "0" * 40} for path in directories]
        if "recursive=true" in self.path.lower():
            return [entry for entry in entries if entry["path"].startswith(directory)]
        return [entry for entry in entries if entry["path"].rpartition("/")[0] == directory]

    def download_file(self, path):
        return self.repo.get_files(self.revision)[path]

    ROUTES = (
        ("/api/repos/create", create_repo),
        ("/api/validate-yaml", validate_card),
        (f"/api/{REPO}/branch/(?P<branch>.+)", create_branch),
        (f"/api/{REPO}/preupload/{REVISION}", get_upload_modes),
        (".*/info/lfs/objects/batch", get_upload_urls),
        ("/lfs/(?P<oid>.+)", store_lfs_object),
        (f"/api/{REPO}/commit/{REVISION}", create_commit),
        (f"/api/{REPO}(?:/revision/(?P<revision>.+))?", get_repo_info),
        (f"/api/{REPO}/tree/{REVISION}(?:/(?P<directory>.+))?", list_tree),
        (
            f"/(?:(?P<kind>dataset|space)s/)?(?P<name>[^/]+/[^/]+)/resolve/{REVISION}/(?P<path>.+)",
            download_file,
        ),
    )

    def dispatch_request(self):
        """Return the response body, and the Hub's error code or None."""
        for pattern, route in self.ROUTES:
            if match := re.fullmatch(pattern, urlsplit(self.path).path):
                parameters = {key: unquote(value) for key, value in match.groupdict().items() if value}
                self.kind, self.name = parameters.pop("kind", "model"), parameters.pop("name", None)
                self.revision = parameters.pop("revision", "main")
                self.repo = self.server.repos.get((self.kind, self.name))
                if self.name and not self.repo:
                    return {}, "RepoNotFound"
                if self.repo and self.repo.resolve_revision(self.revision) not in self.repo.snapshots:
                    return {}, "RevisionNotFound"
                with suppress(KeyError):
                    return route(self, **parameters), None
        return {}, "EntryNotFound"

    def handle_request(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.status, self.repo = 200, None
        result, error_code = self.dispatch_request()
        content = result if isinstance(result, bytes) else json.dumps(result).encode()
        self.send_response(404 if error_code else self.status)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("ETag", f'"{hashlib.sha1(content).hexdigest()}"')
        if self.repo and error_code != "RevisionNotFound":
            self.send_header("X-Repo-Commit", self.repo.resolve_revision(self.revision))
        if error_code:
            self.send_header("X-Error-Code", error_code)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_GET = do_HEAD = do_POST = do_PUT = handle_request

    def log_message(self, *_):
        pass


@pytest.fixture(scope="package")
def hub_server():
    with Hub() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def hub(hub_server, monkeypatch, tmp_path):
    """An empty Hub, which this process and its children use instead of the real one."""
    import datasets
    from huggingface_hub import constants, hf_api
    from transformers.utils import hub as transformers_hub

    hub_server.repos.clear()
    url = hub_server.url
    environment = {
        "HF_ENDPOINT": url,
        "HF_TOKEN": "mock-token",
        "HF_HOME": str(tmp_path / "empty-cache"),
        "HF_HUB_DISABLE_XET": "1",
        "HF_UPDATE_DOWNLOAD_COUNTS": "0",
    }
    for name in [name for name in os.environ if name.startswith(("HF_", "TRANSFORMERS_"))]:
        monkeypatch.delenv(name)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    # The libraries read the environment once, on import.
    monkeypatch.setattr(constants, "ENDPOINT", url)
    monkeypatch.setattr(
        constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}"
    )
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub-cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 10)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
    monkeypatch.setattr(hf_api.api, "endpoint", url)
    monkeypatch.setattr(transformers_hub, "_hf_api", None)
    monkeypatch.setattr(datasets.config, "HF_ENDPOINT", url)
    return hub_server
