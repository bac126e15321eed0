"""Why Apprise failed, from its log and without its words, which may quote the URL."""

import logging
import re
import smtplib
import socket
import ssl
import sys
from http.client import responses

from monitor.outputs.notify.wire import Reply

_CAUSES: dict[type[BaseException], str] = {
    socket.gaierror: "Its host name cannot be looked up. Check the URL, and this box's DNS.",
    ConnectionRefusedError: "It refuses the connection. Check its port, and that it runs.",
    TimeoutError: "It does not answer in time. Check the network and its firewall.",
    ssl.SSLCertVerificationError: "Its certificate is not trusted, or this box's clock is wrong.",
    ssl.SSLError: "TLS failed. Check that the URL's scheme suits its port.",
    smtplib.SMTPAuthenticationError: "The mail server refuses the user name or password.",
    smtplib.SMTPRecipientsRefused: "The mail server refuses a recipient. Check the addresses.",
    smtplib.SMTPSenderRefused: "The mail server refuses the sender. Check from= and the login.",
    smtplib.SMTPNotSupportedError: "The mail server does not offer the TLS or login asked for.",
    OSError: "The connection failed. Check the network.",
}
_CONTENT_REFUSED = (400, 413, 415, 422)
UNKNOWN = Reply(False, "It failed for no known cause. Try the URL with apprise -vv.", refused=True)
"""The message may be the cause, so it must not hold up those of other assets."""


class Causes(logging.Handler):
    """Apprise logs a failure while it handles the exception, or else with the HTTP status."""

    def __init__(self) -> None:
        super().__init__()
        self.failure = UNKNOWN

    def emit(self, record: logging.LogRecord) -> None:
        status = re.search(r"(?:error|status|code)[=: ]+([345]\d\d)\b", record.getMessage())
        if status and record.levelno >= logging.WARNING:
            code = int(status[1])
            advice = " Check the URL and its token." if code < 500 and code != 429 else ""
            problem = f"It answers HTTP {code} ({responses.get(code, 'unknown')}).{advice}"
            self.failure = Reply(False, problem, refused=code in _CONTENT_REFUSED)
        elif failure := _of_error(sys.exception()):
            self.failure = failure


def _of_error(error: BaseException | None) -> Reply | None:
    chain = []
    while error:
        chain.append(error)
        error = error.__cause__ or error.__context__
    for it in chain:
        if isinstance(it, smtplib.SMTPDataError):
            problem = f"The mail server refuses the message, with code {it.smtp_code}."
            return Reply(False, problem, refused=it.smtp_code >= 500)
    for kind, problem in _CAUSES.items():
        if any(isinstance(it, kind) for it in chain):
            return Reply(False, problem)
    return None
