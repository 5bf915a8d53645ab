"""Decisions and warnings that are reported to the user."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Note:
    """A decision with its evidence or, with `warning` set, a possible problem."""

    topic: str
    text: str
    warning: bool = False
    samples: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{'Warning: ' if self.warning else ''}{self.topic}: {self.text}"
