"""All that it takes to connect to the broker, with its files read."""

import contextlib
import hashlib
import ssl
from dataclasses import dataclass, field
from pathlib import Path

from monitor.config.broker import Mqtt
from monitor.config.load import Config
from monitor.errors import InputError


@dataclass(frozen=True, slots=True)
class Account:
    settings: Mqtt = field(compare=False)
    client_id: str
    password: str | None = field(repr=False)
    tls: ssl.SSLContext | None = field(compare=False)
    fingerprint: str = field(default="", repr=False)
    """Equal for two accounts that connect alike. A file counts by what it holds."""


def load_account(config: Config) -> Account | None:
    if (settings := config.mqtt) is None:
        return None
    client_id, password = settings.client_id or _own_client_id(config), settings.read_password()
    tls = _tls_context(settings) if settings.encrypted else None
    files = [
        it and it.read_bytes() for it in (settings.ca_file, settings.cert_file, settings.key_file)
    ]
    keys = settings.model_dump(include={"transport", "path", "protocol", "username", "keepalive_s"})
    all_of_it = repr((settings.address, settings.encrypted, keys, client_id, password, files))
    return Account(
        settings, client_id, password, tls, hashlib.sha256(all_of_it.encode()).hexdigest()
    )


def _own_client_id(config: Config) -> str:
    """Stable, and different even for cloned boxes as long as their nodes differ."""
    identity = f"{config.monitor.node}\n{config.monitor.state_dir.resolve()}\n"
    with contextlib.suppress(OSError):
        identity += Path("/etc/machine-id").read_text()
    return f"bearing{hashlib.sha256(identity.encode()).hexdigest()[:16]}"


def _tls_context(settings: Mqtt) -> ssl.SSLContext:
    files = settings.ca_file
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if settings.cert_file:
            files = settings.cert_file
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")
    except OSError as error:
        raise InputError(
            f"{files}: this certificate or its key cannot be used ({error.strerror}). "
            "Give readable PEM files, with the key unencrypted."
        ) from None
    return context
