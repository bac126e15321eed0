"""The numbers by which each preset describes a frame."""

from monitor.contract import Frame
from monitor.learning.stages import Floats
from monitor.records import Preset
from monitor.thermal.glcm import texture
from monitor.thermal.preprocessing import crop, segment, to_grey
from monitor.thermal.view import View


def describe(frame: Frame, view: View, preset: Preset) -> Floats:
    return texture(segment(to_grey(crop(frame.pixels, view.roi))))
