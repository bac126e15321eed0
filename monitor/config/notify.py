"""The `[notify.NAME]` tables."""

import re
from typing import Self

from pydantic import Field, SecretStr, model_validator

from monitor.config.password import read_secret
from monitor.config.section import ConfigPath, Section
from monitor.errors import InputError

MAX_URL = 4000
_NOT_ONE_URL = "should hold one URL, such as ntfys://host/topic. Give each service its own table"


def _is_one_url(text: str) -> bool:
    shaped = re.fullmatch(r"\w+://.+", text) and not re.search(r"[\s,]\w+://", text)
    return bool(shaped) and text.isprintable() and len(text) <= MAX_URL


class Notify(Section):
    url: SecretStr | None = None
    """The service, as an Apprise URL. It is never shown. `url_file` keeps it out of the config."""
    url_file: ConfigPath | None = None
    """A file that holds only the URL."""
    min_stage: int = Field(2, ge=1, le=4)
    """The lowest stage that it hears of; 1 adds notices. Sensor failures always go."""
    repeat_s: float | None = Field(None, ge=1, le=30 * 86_400)
    """Repeat a warning or alarm this often, until it is acknowledged, muted or over."""

    @model_validator(mode="after")
    def _one_url(self) -> Self:
        if (self.url is None) == (self.url_file is None):
            raise ValueError("give either url or url_file")
        if self.url is not None and not _is_one_url(self.url.get_secret_value().strip()):
            raise ValueError(f"url {_NOT_ONE_URL}")
        if ":/" in str(self.url_file):
            raise ValueError("url_file is the name of a file. Put the URL itself under url")
        return self

    def read_url(self) -> SecretStr:
        """Read only on use, so that operators can load the config without its secrets."""
        if self.url_file is None:
            assert self.url is not None
            return SecretStr(self.url.get_secret_value().strip())
        if not _is_one_url(url := read_secret(self.url_file, "URL").strip()):
            raise InputError(f"{self.url_file}: {_NOT_ONE_URL}.")
        return SecretStr(url)
