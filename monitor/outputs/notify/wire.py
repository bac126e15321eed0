"""What passes between the daemon and the process that sends, each as one line of JSON."""

from dataclasses import dataclass
from typing import Literal

Tone = Literal["info", "success", "warning", "failure"]


@dataclass(frozen=True, slots=True)
class Message:
    title: str
    body: str
    tone: Tone
    pictures: tuple[str, ...] = ()
    """Paths. A picture that cannot be read is left out."""


@dataclass(frozen=True, slots=True)
class Reply:
    done: bool
    """It was delivered. Without a message: the URL is understood."""
    problem: str | None = None
    """Only our own words and numeric codes, since any others may quote the URL."""
    refused: bool = False
    """The service objects to this message, and may take others."""
    service: str = ""
