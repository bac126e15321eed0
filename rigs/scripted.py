"""A plugin that does as it is told, to stand in for drivers that misbehave."""

import ctypes
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from monitor.contract import AudioBlock, Frame, Gap, Source, SourceError

ROOT = str(Path(__file__).parents[1])


def sound(channels=1):
    return AudioBlock(np.random.default_rng().normal(0, 0.1, (1000, channels)), 20_000)


def picture(value=0):
    return Frame(np.full((8, 8), value, np.uint16))


def hang():
    """Block in native code, holding the interpreter's lock, as a driver does."""
    while True:
        ctypes.PyDLL(None).sleep(1000)


@dataclass(frozen=True, kw_only=True)
class Scripted(Source):
    kinds = frozenset({"acoustic", "thermal"})
    script: str
    """The body of `stream`, on one line or indented by one space."""

    def stream(self, demand):
        modules = {module.__name__: module for module in (os, subprocess, sys, time)}
        names = globals() | modules | {"Gap": Gap, "SourceError": SourceError}
        exec(f"def stream():\n {self.script}\n yield from ()", names)
        return names["stream"]()


@dataclass(frozen=True, kw_only=True)
class ScriptedRecording(Scripted):
    live = False
