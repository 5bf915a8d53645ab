"""Loopback HTTP servers: a static file server, and faults to inject into it."""

import gzip
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit


class ServerUrl(str):
    """A base URL. `requests` lists the requested paths, and `ranges` their Range headers."""

    requests: list[str]
    ranges: list[str | None]
    shutdown_event: threading.Event


class Handler(SimpleHTTPRequestHandler):
    """Serves files with ranges, and directories as listings. It also acts as a proxy."""

    def log_message(self, *args):
        pass

    @property
    def file(self) -> Path:
        return Path(self.translate_path(urlsplit(self.path).path))

    def send_body(self, status, body=b"", headers=(), byte_count=None):
        """Declare the length of `body`, and send its first `byte_count` bytes."""
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body[:byte_count])

    def send_file(self, byte_count=None):
        body = self.file.read_bytes()
        start = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").rstrip("-"))
        if not start:
            self.send_body(200, body, byte_count=byte_count)
        elif start >= len(body):
            self.send_body(416)
        else:
            headers = {"Content-Range": f"bytes {start}-{len(body) - 1}/{len(body)}"}
            self.send_body(206, body[start:], headers, byte_count)

    def do_GET(self):
        self.server.address.requests.append(self.path)
        self.server.address.ranges.append(self.headers.get("Range"))
        if any(fault(self) for fault in self.server.faults):
            return
        if self.file.is_file():
            self.send_file()
        else:
            super().do_GET()


type Fault = Callable[[Handler], bool]


@contextmanager
def serve_directory(directory: Path, *faults: Fault) -> Iterator[ServerUrl]:
    """Serve `directory` on a free loopback port. The first fault that applies handles a request."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=str(directory)))
    address = ServerUrl(f"http://127.0.0.1:{server.server_port}")
    address.requests, address.ranges, address.shutdown_event = [], [], threading.Event()
    server.address, server.faults = address, faults
    thread = threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True)
    thread.start()
    try:
        yield address
    finally:
        address.shutdown_event.set()
        server.shutdown()
        server.server_close()
        thread.join()


def inject_fault(
    respond: Callable[[Handler], None], on: str = "", times: float = float("inf")
) -> Fault:
    """Call `respond` for the first `times` requests whose path contains `on`."""
    request_counter = count()

    def apply_fault(handler):
        applies = on in handler.path and next(request_counter) < times
        if applies:
            respond(handler)
        return applies

    return apply_fault


def respond_with_status(code, headers=()):
    return lambda handler: handler.send_body(code, headers=headers)


def respond_with_body(body):
    return lambda handler: handler.send_body(200, body)


respond_with_web_page = respond_with_body(
    b"<!DOCTYPE html>\n<html><body>Are you a robot?</body></html>"
)


def truncate_response(byte_count):
    return lambda handler: handler.send_file(byte_count=byte_count)


def stall_response(byte_count):
    def respond(handler):
        handler.send_file(byte_count=byte_count)
        handler.server.address.shutdown_event.wait(10)

    return respond


def ignore_range(handler):
    handler.send_body(200, handler.file.read_bytes())


def respond_with_gzip(handler):
    handler.send_body(200, gzip.compress(handler.file.read_bytes()), {"Content-Encoding": "gzip"})


def redirect_to(base_url):
    return lambda handler: handler.send_body(302, headers={"Location": base_url + handler.path})
