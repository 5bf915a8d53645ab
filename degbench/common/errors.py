"""Errors whose message is complete for a user, and so is shown without a traceback."""

from collections.abc import Iterable

OUT_OF_MEMORY = "there is not enough memory for this input; allow more, or use a subset of it"


class DegbenchError(Exception):
    """A failure that its message explains."""


class InputError(DegbenchError, ValueError):
    """A file, setting or argument cannot be used."""


class DownloadError(DegbenchError):
    """A record could not be fetched."""


class LockError(DegbenchError):
    """A locked download was revised or cannot be had. No fallback may catch this."""


class MethodError(DegbenchError):
    """A statistic cannot be computed on these data."""


def format_list(items: Iterable[object], max_count: int = 12) -> str:
    """Join items for a message, truncating a long list."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - max_count:,} more" if len(texts) > max_count else ""
    return ", ".join(texts[:max_count]) + rest
