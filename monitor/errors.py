"""The error that users see without a traceback."""


class InputError(Exception):
    """A file, key or argument cannot be used. The message names it, the cause and the fix."""
