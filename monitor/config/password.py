"""A table's password, given in the config or in a file of its own."""

from pathlib import Path
from typing import Self

from pydantic import SecretStr, model_validator

from monitor.config.section import ConfigPath, Section
from monitor.errors import InputError


class Guarded(Section):
    password: SecretStr | None = None
    """The password itself. `password_file` keeps it out of the config."""
    password_file: ConfigPath | None = None
    """A file that holds only the password."""

    @model_validator(mode="after")
    def _one_password(self) -> Self:
        if self.password is not None and self.password_file is not None:
            raise ValueError("give password or password_file, not both")
        if self.password is not None and not self.password.get_secret_value():
            raise ValueError("password is empty")
        return self

    @property
    def has_password(self) -> bool:
        return self.password is not None or self.password_file is not None

    def read_password(self) -> str | None:
        """Read only on use, so that operators can load the config without its secrets."""
        if self.password_file is None:
            return self.password.get_secret_value() if self.password else None
        return read_secret(self.password_file)


def read_secret(path: Path, what: str = "password") -> str:
    try:
        secret = path.read_text("utf-8-sig").rstrip("\n")
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None
    except UnicodeError:
        raise InputError(f"{path}: is not UTF-8. Save it as UTF-8.") from None
    if not secret:
        raise InputError(f"{path}: is empty. Write the {what} into it.")
    return secret
