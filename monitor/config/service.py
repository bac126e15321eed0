"""The tables that describe the daemon and its outputs."""

import ipaddress
import socket
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, SecretStr, model_validator

from monitor.config.section import ConfigPath, Host, Name, Port, Positive, Section
from monitor.errors import InputError


class Monitor(Section):
    node: Name = Field(default_factory=socket.gethostname)
    """This box's name in topics and metrics; by default the host name."""
    state_dir: ConfigPath = Field(Path("state"), validate_default=True)
    """The folder for alarm state, baselines, queued alerts, evidence and the control socket."""


class _Guarded(Section):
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
        try:
            password = self.password_file.read_text("utf-8-sig").rstrip("\n")
        except OSError as error:
            raise InputError(f"{self.password_file}: cannot be read ({error.strerror}).") from None
        except UnicodeError:
            raise InputError(f"{self.password_file}: is not UTF-8. Save it as UTF-8.") from None
        if not password:
            raise InputError(f"{self.password_file}: is empty. Write the password into it.")
        return password


class Mqtt(_Guarded):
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


class Metrics(Section):
    host: Host = "127.0.0.1"
    """Where /metrics and /healthz listen. `"0.0.0.0"` admits a remote Prometheus."""
    port: Port = 9753
    """Their port."""


class Page(_Guarded):
    host: Host = "127.0.0.1"
    """Where the status page listens. Anything but loopback needs a password."""
    port: Port = 9754
    """Its port."""

    @model_validator(mode="after")
    def _private(self) -> Self:
        if not self.has_password and not is_loopback(self.host):
            raise ValueError("the page shows pictures, so beyond loopback it needs password_file")
        return self


class Evidence(Section):
    enabled: bool = True
    """Keep sound and pictures of each machine alert. A microphone also hears people."""
    quota_mb: Positive = 500
    """The most that evidence may take on disk."""


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
