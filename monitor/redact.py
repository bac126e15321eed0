"""Taking credentials out of text that people or other programs will see."""

import re

# People paste passwords unescaped, so one may hold @, / or a space: hide up to the last @.
# A colon before a port number is the only one that does not start a password.
_USER = re.compile(r"://(?:[^\s/:\[]{1,200}:(?!\d{1,5}/).{0,2000}@|\S{0,2000}@)")
_PASSWORD = re.compile(r"\w:/+[^\s/:\[]{0,200}:(?!\d{1,5}/).{0,2000}@")
_SECRET_VALUE = re.compile(
    r"((?:pas|pw|token|secret|key|auth|sig|credential)[\w-]{0,20}=)[^&\s]+", re.IGNORECASE
)


def holds_password(text: str) -> bool:
    """Whether it holds an address with a password, even after a path has swallowed one slash."""
    return bool(_PASSWORD.search(text))


def redact(text: str) -> str:
    """The text without the credentials of its URLs, and without secret query values."""
    return _SECRET_VALUE.sub(r"\1***", _USER.sub("://***@", text))
