from dataclasses import replace

import numpy as np

from monitor.detectors.fault_lines import FaultLine
from monitor.outputs.evidence.frame_sheet import draw_frames
from monitor.outputs.evidence.sheet import draw_sheet
from rigs.processes import program
from rigs.scenes import CONFIG, WALL_S, alert, frame, view


def test_chinese_names_are_not_all_drawn_alike():
    program("fc-match")
    pump, fan = (draw_frames(it, CONFIG.thermal, [(WALL_S, frame())]) for it in ("水泵", "风机"))
    assert not np.array_equal(pump, fan)


def test_only_the_damaged_bearing_s_lines_are_marked():
    sound = FaultLine("outer_race", 90.6, "6308")
    damaged = FaultLine("outer_race", 105.8, "6205", found=True)
    both, alone, unfound = (
        draw_sheet("pump", alert(), replace(view(), lines=lines))
        for lines in [(sound, damaged), (damaged,), (replace(damaged, found=False),)]
    )
    assert np.array_equal(both, alone)
    assert not np.array_equal(alone, unfound)
