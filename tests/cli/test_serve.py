"""`hf-slu serve` as a process."""

import json
import signal
import socket
import subprocess
import sys
from pathlib import Path

from hf_slu.cli import main

EXPORT = Path(__file__).parents[1] / "export" / "format_2" / "bilstm"


def test_serve_finishes_request_on_sigterm_without_torch_or_logging_text():
    source = "import sys; sys.modules['torch'] = None; from hf_slu.cli import main; sys.exit(main())"
    command = [sys.executable, "-c", source, "serve", EXPORT, "--port", "0"]
    body = json.dumps({"texts": ["play secret jazz"] * 500}).encode()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            address, _, port = process.stdout.readline().rpartition(":")
            assert address == "Serving on http://127.0.0.1"
            with socket.create_connection(("127.0.0.1", int(port)), timeout=60) as connection:
                head = f"POST /predict HTTP/1.1\r\nHost: test\r\nContent-Length: {len(body)}\r\n"
                connection.sendall(f"{head}Expect: 100-continue\r\n\r\n".encode())
                # The interim response shows that the request is in progress.
                assert connection.recv(100).startswith(b"HTTP/1.1 100")
                process.send_signal(signal.SIGTERM)
                connection.sendall(body)
                response = connection.makefile("rb").read()
            assert len(json.loads(response.partition(b"\r\n\r\n")[2])) == 500
            assert (process.wait(60), process.stdout.read()) == (0, "")
        finally:
            process.kill()


def test_serve_reports_port_in_use(capsys):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert main(["serve", str(EXPORT), "--port", str(listener.getsockname()[1])]) == 2
    assert "in use" in capsys.readouterr().err
