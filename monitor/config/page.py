"""The [page] table."""

import ipaddress
from typing import Self

from pydantic import model_validator

from monitor.config.password import Guarded
from monitor.config.section import Host, Port


class Page(Guarded):
    host: Host = "127.0.0.1"
    """Where the status page listens. Anything but loopback needs a password."""
    port: Port = 9754
    """Its port."""

    @model_validator(mode="after")
    def _private(self) -> Self:
        if not self.has_password and not is_loopback(self.host):
            raise ValueError("the page shows pictures, so beyond loopback it needs password_file")
        return self


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
