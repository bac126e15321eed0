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


def _from_config_folder(path: Path, info: ValidationInfo) -> Path:
    return (info.context or {}).get("folder", Path()) / path.expanduser()


def _topic_level(name: str) -> str:
    if not name.strip() or not name.isprintable() or len(name) > 100 or set(name) & set("/+#"):
        raise ValueError("a name has 1 to 100 printable characters, and no /, + or #")
    return name


ConfigPath = Annotated[Path, AfterValidator(_from_config_folder)]
Name = Annotated[str, AfterValidator(_topic_level)]
Port = Annotated[int, Field(ge=1, le=65535)]
Positive = Annotated[float, Field(gt=0)]
