"""The [mqtt] table."""

import re
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from monitor.config.password import Guarded
from monitor.config.section import ConfigPath, Host, Port, Topic


class Mqtt(Guarded):
    host: Host = "127.0.0.1"
    """The broker's name or address."""
    port: Port | None = None
    """By default 1883, or 8883 with TLS; over WebSockets, 80 or 443."""
    transport: Literal["tcp", "websockets"] = "tcp"
    """`"websockets"` reaches a broker behind a web server, or through a firewall's port 443."""
    path: str | None = Field(None, max_length=4000)
    """For WebSockets, the path of the broker's URL; by default `"/mqtt"`."""
    protocol: Literal["5", "3.1.1", 5] = "5"
    """Under 3.1.1 a broker acknowledges even what its access rules discard."""
    client_id: str | None = Field(None, min_length=1, max_length=200)
    """For a broker whose policy names it. By default the box makes its own, which `check` shows."""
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
    home_assistant: bool = False
    """Make each asset a device in Home Assistant, through its MQTT discovery."""
    discovery_prefix: Topic = "homeassistant"
    """Home Assistant's setting of that name."""

    @field_validator("path")
    @classmethod
    def _url_path(cls, path: str | None) -> str | None:
        if path is not None and not re.fullmatch(r"/[!-~]*", path):
            raise ValueError('a path starts with /, and has no spaces or accents, like "/mqtt"')
        return path

    @field_validator("client_id")
    @classmethod
    def _printable(cls, client_id: str | None) -> str | None:
        if client_id is not None and not client_id.isprintable():
            raise ValueError("holds a control character")
        return client_id

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.has_password and self.username is None:
            raise ValueError("a password needs a username")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        if self.tls is False and (self.ca_file or self.cert_file):
            raise ValueError("tls = false contradicts the certificate files; remove one of them")
        if self.path and self.transport != "websockets":
            raise ValueError('path needs transport = "websockets"')
        return self

    @property
    def encrypted(self) -> bool:
        return bool(self.tls or self.ca_file or self.cert_file)

    @property
    def address(self) -> tuple[str, int]:
        plain, secure = (80, 443) if self.transport == "websockets" else (1883, 8883)
        return self.host, self.port or (secure if self.encrypted else plain)
