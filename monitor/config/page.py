"""The [page] table."""

import ipaddress
from typing import Self

from pydantic import model_validator

from monitor.config.password import Guarded, read_secret
from monitor.config.section import ConfigPath, Host, Port
from monitor.errors import InputError


class Page(Guarded):
    host: Host = "127.0.0.1"
    """Where the status page listens. Anything but loopback needs a password."""
    port: Port = 9754
    """Its port."""
    operator_password_file: ConfigPath | None = None
    """A file with the password for ack, mute, accept and log. Without it, the page only shows."""

    @model_validator(mode="after")
    def _private(self) -> Self:
        if not self.has_password and not is_loopback(self.host):
            raise ValueError("the page shows pictures, so beyond loopback it needs password_file")
        return self

    def read_passwords(self) -> tuple[str | None, str | None]:
        """The viewers' and the operators'."""
        viewer, path = self.read_password(), self.operator_password_file
        operator = read_secret(path) if path else None
        if operator and operator == viewer:
            raise InputError(
                f"{path}: holds the page's own password, so every viewer could mute an alarm. "
                "Give operators another."
            )
        return viewer, operator


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
