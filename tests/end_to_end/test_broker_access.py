"""Logins, certificates and access rules of a real Mosquitto."""

import subprocess

import pytest

from rigs.broker import Broker, Subscriber
from rigs.daemon import Daemon
from rigs.devices import certificate
from rigs.plant import simulated
from rigs.processes import program, wait_for

PASSWORD, WRONG = "right-s3cret", "wrong-s3cret"


def accounts(folder):
    (file := folder / "passwords").write_text(f"box:{PASSWORD}\npager:{PASSWORD}\n")
    subprocess.run([program("mosquitto_passwd"), "-U", file], check=True, capture_output=True)
    return f"password_file {file}\n"


def told(daemon, cause):
    """The cause reaches the log, `status` and `check`, and no secret does."""
    wait_for(lambda: cause in daemon.log)
    status, check = daemon.cli("status"), daemon.cli("check", check=False, cwd=daemon.config.parent)
    assert cause in status.stdout
    assert cause in check.stdout + check.stderr
    assert (
        "s3cret" not in daemon.log + status.stdout + check.stdout + check.stderr + daemon.scrape()
    )


def test_a_wrong_password_is_named_and_the_right_one_delivers_what_waited(tmp_path):
    (tmp_path / "password").write_text(f"{WRONG}\n")
    login = 'username = "box"\npassword_file = "password"'
    with (
        Broker(tmp_path, accounts(tmp_path)) as broker,
        Subscriber(broker.port, login=("pager", PASSWORD)) as subscriber,
        Daemon(tmp_path, simulated("pump"), broker=broker, mqtt=login) as daemon,
    ):
        told(daemon, "Check the username and password")
        assert "waits in the outbox" in daemon.cli("test-alert", check=False).stderr
        assert daemon.log.count("refused the login") == 1
        (tmp_path / "password").write_bytes(f"\ufeff{PASSWORD}\r\n".encode())
        daemon.reload()
        wait_for(lambda: subscriber.payloads("alert", kind="test"))
        daemon.kill()
        wait_for(lambda: subscriber.texts("status") == ["online", "offline"], what="the will")


@pytest.mark.parametrize(("address", "trust"), [("127.0.0.1", "box"), ("127.0.0.2", "broker")])
def test_a_certificate_of_another_authority_or_host_is_not_trusted(tmp_path, address, trust):
    certificate(tmp_path, "broker", address)
    certificate(tmp_path, "box")
    settings = f"certfile {tmp_path}/broker.pem\nkeyfile {tmp_path}/broker.key\n"
    mqtt = f'username = "box"\npassword = "{PASSWORD}"\nca_file = "{trust}.pem"'
    with (
        Broker(tmp_path, settings + accounts(tmp_path)) as broker,
        Daemon(tmp_path, simulated("pump"), broker=broker, mqtt=mqtt) as daemon,
    ):
        told(daemon, "has a certificate that is not trusted")


def test_tls_with_a_client_certificate(tmp_path):
    certificate(tmp_path, "broker")
    certificate(tmp_path, "box")
    settings = (
        f"certfile {tmp_path}/broker.pem\nkeyfile {tmp_path}/broker.key\n"
        f"cafile {tmp_path}/box.pem\n"
        "require_certificate true\nuse_identity_as_username true"
    )
    mqtt = 'ca_file = "broker.pem"\ncert_file = "box.pem"\nkey_file = "box.key"'
    with (
        Broker(tmp_path, settings) as broker,
        Daemon(tmp_path, simulated("pump"), broker=broker, mqtt=mqtt) as daemon,
    ):
        assert "accepted test alert" in daemon.cli("test-alert").stdout


def test_a_denied_alert_is_kept_holds_up_no_other_asset_and_goes_once_allowed(tmp_path):
    rules = "user pager\ntopic read #\nuser box\ntopic write bearing-monitor/#\n"
    (acl := tmp_path / "acl").write_text(rules + "topic deny bearing-monitor/test/pump/alert\n")
    login = f'username = "box"\npassword = "{PASSWORD}"'
    with (
        Broker(tmp_path, f"{accounts(tmp_path)}acl_file {acl}") as broker,
        Subscriber(broker.port, login=("pager", PASSWORD)) as subscriber,
        Daemon(tmp_path, simulated("pump") + simulated("fan"), broker=broker, mqtt=login) as daemon,
    ):
        refusal = "refuses bearing-monitor/test/pump/alert (Not authorized)"
        assert refusal in daemon.cli("test-alert", "pump", check=False).stderr
        assert refusal in daemon.log
        assert "s3cret" not in daemon.log
        daemon.cli("test-alert", "fan")
        assert daemon.values("outbox_alerts") == [1]
        acl.write_text(rules)
        broker.reload()
        wait_for(lambda: subscriber.payloads("pump/alert", kind="test"))
        wait_for(lambda: daemon.values("problem", part="broker") == [0])
