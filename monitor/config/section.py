"""What all tables of the config file share."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo


class Section(BaseModel):
    """A table. Each field's docstring is its entry in the config reference."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        hide_input_in_errors=True,
    )


def anchored(path: Path, folder: Path) -> Path:
    if not str(path).isprintable() or max((len(it.encode()) for it in path.parts), default=0) > 255:
        raise ValueError("is no usable path: it is too long, or holds a control character")
    try:
        return folder / path.expanduser()
    except RuntimeError:
        raise ValueError(
            "starts with ~ and the name of no user. Write ~/ or a whole path"
        ) from None


def _from_config_folder(path: Path, info: ValidationInfo) -> Path:
    return anchored(path, (info.context or {}).get("folder", Path()))


def _host(name: str) -> str:
    try:
        if name.encode("idna") and name.isprintable() and not set(name) & set(" /@"):
            return name
    except UnicodeError:
        pass
    raise ValueError('is no host name or address. Write it like "broker.example" or "10.0.0.5"')


def _topic(topic: str) -> str:
    if not (topic and topic.isprintable()) or len(topic) > 1000 or set(topic) & set("+#"):
        raise ValueError("a topic has 1 to 1000 printable characters, and no + or #")
    return topic


def _not_tiny(number: float) -> float:
    if number < 1e-9:
        raise ValueError("is too small")
    return number


def _topic_level(name: str) -> str:
    if not name.strip() or not name.isprintable() or len(name) > 100 or set(name) & set("/+#"):
        raise ValueError("a name has 1 to 100 printable characters, and no /, + or #")
    return name


ConfigPath = Annotated[Path, AfterValidator(_from_config_folder)]
Name = Annotated[str, AfterValidator(_topic_level)]
Host = Annotated[str, AfterValidator(_host)]
Topic = Annotated[str, AfterValidator(_topic)]
Port = Annotated[int, Field(ge=1, le=65535)]
Positive = Annotated[float, Field(gt=0, le=1e9), AfterValidator(_not_tiny)]
