"""Download one file over HTTP, with urllib3's retries."""

import io
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from degbench.common.errors import DownloadError, InputError
from degbench.sources.download.mirrors import apply_mirror
from degbench.sources.files import REDOWNLOAD_HINT, check_limit, decompress_stream

if TYPE_CHECKING:
    from requests import Response
    from urllib3 import Retry

OFFLINE_VARIABLE = "DEGBENCH_OFFLINE"
BACKOFF_FACTOR = 1.0
"""The delays between attempts are 0, 2, 4, 8, … times this many seconds."""
_INVALID_CONTENT_RETRIES = 3
_RETRY_STATUSES = {403, 408, 429, *range(500, 600)}  # NCBI also returns 403 when overloaded

type Validator = Callable[[Path], object]


@dataclass(frozen=True)
class RetryPolicy:
    """Attempt counts, and timeouts and the longest accepted Retry-After in seconds."""

    attempts: int
    connect_attempts: int
    """Fewer, so that working offline does not wait as long as a busy server needs."""
    connect_timeout: float
    read_timeout: float
    max_retry_after: float


DEFAULT_POLICY = RetryPolicy(
    attempts=7, connect_attempts=3, connect_timeout=10, read_timeout=60, max_retry_after=120
)
OPTIONAL_POLICY = RetryPolicy(
    attempts=5, connect_attempts=2, connect_timeout=5, read_timeout=60, max_retry_after=30
)


class ForbiddenError(DownloadError):
    """The server returned 403 to every attempt."""


class NotFoundError(DownloadError):
    """The server returned 404 or 410."""


def _create_retry(url: str, policy: RetryPolicy) -> Retry:
    from urllib3 import Retry, exceptions

    class BoundedRetry(Retry):
        # Retry's own `retry_after_max` would retry earlier than the server allows.
        def parse_retry_after(self, retry_after: str) -> float:
            delay = 0.0
            with suppress(exceptions.InvalidHeader):
                delay = super().parse_retry_after(retry_after)
            if delay > policy.max_retry_after:
                raise DownloadError(f"{url} is unreachable for now (Retry-After: {retry_after}).")
            return delay

    return BoundedRetry(
        policy.attempts - 1,
        connect=policy.connect_attempts - 1,
        other=_INVALID_CONTENT_RETRIES,
        status_forcelist=_RETRY_STATUSES,
        backoff_factor=BACKOFF_FACTOR,
        raise_on_status=False,
    )


def _write_body(response: Response, target: Path, offset: int) -> None:
    from tqdm import tqdm

    length = response.headers.get("Content-Length", "")
    total = offset + int(length) if length.isdecimal() else None
    check_limit(target.name, total or 0, "bytes after decompression")
    is_listing = target.suffix == ".html"
    progress = tqdm(
        desc=target.name, total=total, initial=offset, unit="B", unit_scale=True, disable=is_listing
    )
    with progress, target.open("ab" if offset else "wb") as file:
        # Not decoded, so that lengths and offsets count the same bytes; readers detect gzip.
        while chunk := response.raw.read1(2**16, decode_content=False):
            progress.update(file.write(chunk))
            check_limit(target.name, file.tell(), "bytes after decompression")


def _write_head(response: Response, target: Path, stop_marker: str) -> None:
    response.raw.auto_close = False  # otherwise BufferedReader treats EOF as a closed file
    lines = decompress_stream(io.BufferedReader(response.raw), target)
    with target.open("wb") as file:
        for line in lines:
            file.write(line)
            if line.lower().startswith(stop_marker.encode()):
                file.write(lines.readline())
                break


def _format_root_cause(error: BaseException) -> str:
    while not isinstance(error, InputError) and (cause := error.__cause__ or error.__context__):
        error = cause
    return str(error).removesuffix(REDOWNLOAD_HINT).rstrip(". ") or type(error).__name__


def _send_request(url: str, offset: int, retry: Retry, policy: RetryPolicy) -> Response:
    from requests import Session, adapters

    headers = {"User-Agent": "degbench", "Accept-Encoding": "identity"}
    if offset:
        headers["Range"] = f"bytes={offset}-"
    timeout = policy.connect_timeout, policy.read_timeout
    with Session() as session:
        for prefix in ("http://", "https://"):
            session.mount(prefix, adapters.HTTPAdapter(max_retries=retry))
        response = session.get(url, headers=headers, stream=True, timeout=timeout)
    if response.status_code in (200, 206, 416):
        return response
    response.close()
    status = response.status_code
    error_type = {403: ForbiddenError, 404: NotFoundError, 410: NotFoundError}.get(status)
    text = f"{url} returned HTTP {status} {response.reason}."
    if status in _RETRY_STATUSES:
        text += " The server is busy or unreachable: try again later, or give a local copy."
    raise (error_type or DownloadError)(text)


def download_file(
    url: str, target: Path, validate: Validator, policy: RetryPolicy | None, stop_marker: str = ""
) -> None:
    """Download `url` until `validate` accepts `target`, resuming a partial gzip file.

    With `stop_marker`, store only the decompressed text up to the line after that marker.
    """
    from requests import RequestException
    from urllib3.exceptions import HTTPError

    def get_offset() -> int:
        # Only gzip has a checksum that detects concatenated parts of two versions.
        is_resumable = target.suffix == ".gz" and not stop_marker and target.exists()
        return target.stat().st_size if is_resumable else 0

    url = apply_mirror(url)
    if os.getenv(OFFLINE_VARIABLE):
        raise DownloadError(f"{url} was not requested, because {OFFLINE_VARIABLE} is set.")
    retry = _create_retry(url, policy := policy or DEFAULT_POLICY)
    try:
        while True:  # urllib3 retries only up to the headers; errors in the body share its budget
            response = _send_request(url, offset := get_offset(), retry, policy)
            retry = response.raw.retries or retry
            try:
                with response:
                    if response.status_code == 416:  # the partial file is from another version
                        raise InputError("HTTP 416 Range Not Satisfiable")
                    if stop_marker:
                        _write_head(response, target, stop_marker)
                    else:
                        _write_body(response, target, offset if response.status_code == 206 else 0)
                validate(target)
                return
            except (HTTPError, InputError) as error:
                if isinstance(error, InputError):
                    target.unlink(missing_ok=True)
                if get_offset() <= offset:  # a transfer that made progress costs no attempt
                    retry = retry.increment("GET", url, error=error)
                    retry.sleep()
    except (RequestException, HTTPError) as error:
        raise DownloadError(
            f"{url} is unreachable or invalid: {_format_root_cause(error)}. Check the network "
            "and proxy settings, try again later, or give a local copy of the file."
        ) from None
