"""Saying what is wrong with a config, without repeating values that may be secret."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError

NO_PASSWORD = (
    "holds an address with a password, which would be shown. "
    'Only the url of a [notify.NAME] table, or of a source with plugin = "opencv", may'
)


def suggest(word: str, choices: Iterable[str]) -> str:
    """The nearest right word, or else all of them."""
    choices = sorted(choices)
    extended = [choice for choice in choices if choice.startswith(f"{word.lower()}_")]
    if near := extended[:1] or get_close_matches(word.lower(), choices, n=1):
        return f"Did you mean {near[0]}?"
    return f"Choose from: {', '.join(choices)}." if choices else "There is none yet."


def explain(error: ValidationError, model: type[BaseModel] | None, *prefix: str) -> Iterator[str]:
    """One line for each problem, starting with its key."""
    for problem in error.errors(include_input=False):
        place = problem["loc"]
        # Pydantic puts the member of a union that it tried among the keys.
        keys = [str(key) for key in place if key != "[key]" and not set(str(key)) & set("[(")]
        if problem["type"] == "extra_forbidden" and model is not None:
            cause = f"unknown key. {suggest(str(place[-1]), _keys(model, place[:-1]))}"
        elif problem["type"] == "missing":
            cause = "is missing. Add it."
        elif problem["type"] in ("model_type", "dict_type"):
            cause = "should be a table."
        else:
            cause = problem["msg"].removeprefix("Value error, ").removeprefix("Input ").rstrip(".")
            cause += "."
        yield f"{'.'.join([*prefix, *keys])}: {cause}"


def toml_advice(error: Exception, text: str) -> str:
    """Name what web pages and word processors slip in, since it is hard to see."""
    if place := re.search(r"line (\d+), column (\d+)", str(error)):
        line = text.split("\n")[int(place[1]) - 1]
        found = line[int(place[2]) - 1 :][:1]
        if line.startswith("```"):
            return "Remove the ``` lines that came with the pasted text."
        if not found.isascii() and not found.isalpha():
            return f"Retype the {unicodedata.name(found, 'odd character').lower()} there."
    return 'Text goes in "quotes", as do names with spaces or accents, and decimals take a point.'


def _keys(annotation: Any, place: Sequence[str | int]) -> set[str]:
    """The keys that the table at this place accepts."""
    if get_origin(annotation) is dict:
        return _keys(get_args(annotation)[1], place[1:])
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = annotation.model_fields
        for index, key in enumerate(place):
            if key in fields:
                return _keys(fields[str(key)].annotation, place[index + 1 :])
        return {field.alias or name for name, field in fields.items()}
    return {key for member in get_args(annotation) for key in _keys(member, place)}
