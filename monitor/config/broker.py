"""The [mqtt] table."""

from typing import Literal, Self

from pydantic import Field, model_validator

from monitor.config.password import Guarded
from monitor.config.section import ConfigPath, Host, Port


class Mqtt(Guarded):
    host: Host = "127.0.0.1"
    """The broker's name or address."""
    port: Port | None = None
    """By default 1883, or 8883 with TLS."""
    protocol: Literal["5", "3.1.1", 5] = "5"
    """Under 3.1.1 a broker acknowledges even what its access rules discard."""
    username: str | None = Field(None, max_length=1000)
    """The account on the broker."""
    tls: bool | None = None
    """Encrypt, and verify the broker's certificate and name. On if a certificate is given."""
    ca_file: ConfigPath | None = None
    """The authority that signed the broker's certificate; by default the system's."""
    cert_file: ConfigPath | None = None
    """A client certificate, in PEM form."""
    key_file: ConfigPath | None = None
    """Its unencrypted key, unless that is in `cert_file`."""
    keepalive_s: int = Field(15, ge=1, le=3600)
    """A silent connection is given up after one to two times this."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.has_password and self.username is None:
            raise ValueError("a password needs a username")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        if self.tls is False and (self.ca_file or self.cert_file):
            raise ValueError("tls = false contradicts the certificate files; remove one of them")
        return self

    @property
    def encrypted(self) -> bool:
        return bool(self.tls or self.ca_file or self.cert_file)

    @property
    def address(self) -> tuple[str, int]:
        return self.host, self.port or (8883 if self.encrypted else 1883)
