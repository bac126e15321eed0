"""The report of `inspect`."""

import io
import wave
from collections.abc import Mapping
from html import escape

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from monitor.contract import Samples
from monitor.dsp.modulation import BANDS_HZ
from monitor.dsp.spectrum import decibels, transform
from monitor.inspection.recording import Inspection
from monitor.outputs.reports.page import embedded, image, page
from monitor.records import RATE_HZ

_SIZE = (7.2, 2.6)
_LONGEST_CLIP_S = 20
_FOUND, _EXPECTED, _CURVE = "#c8321e", "#6b7684", "#1f5fa8"


def render(results: Mapping[str, Inspection]) -> str:
    """Damage comes first."""
    names = sorted(results, key=lambda name: results[name].verdict != "damage")
    return page("Bearing inspection", "".join(_section(it, results[it]) for it in names))


def _section(name: str, found: Inspection) -> str:
    windows = found.excerpt.windows
    samples = np.concatenate([it.samples for it in windows[:_LONGEST_CLIP_S]])
    start_s, end_s = windows[0].offset_s, windows[-1].offset_s + 1
    plots = {
        "Envelope spectrum: how deeply the sound beats at each rate": _envelope(found),
        "Waveform: impacts show as evenly spaced spikes": _waveform(found, samples, start_s),
        "Spectrum": _spectrum(found),
    }
    figures = "".join(
        f"<figure><figcaption>{title}</figcaption>{image(plot, title)}</figure>"
        for title, plot in plots.items()
    )
    return f"""<h2>{escape(name)}</h2>
<div class="verdict {"bad" * (found.verdict == "damage")}"><h2>{escape(found.headline)}</h2>
<p>{escape(found.reason)}</p><p><b>What to do:</b> {escape(found.advice)}</p></div>
<audio controls src="{embedded(_listening_copy(samples), "audio/wav")}"></audio>
<p><small>The player, at full volume, and the plots show the recording from {start_s:.0f} to
{end_s:.0f} s, where the verdict is clearest.</small></p>{figures}"""


def _listening_copy(samples: Samples) -> bytes:
    content = io.BytesIO()
    with wave.open(content, "wb") as file:
        file.setparams((1, 2, RATE_HZ, 0, "NONE", ""))
        file.writeframes((samples * (29_000 / (np.abs(samples).max() + 1e-20))).astype("<i2").data)
    return content.getvalue()


def _plot(across: str, up: str) -> tuple[Figure, Axes]:
    plot = Figure(figsize=_SIZE, layout="constrained")
    axes = plot.subplots()
    axes.set(xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    return plot, axes


def _envelope(found: Inspection) -> Figure:
    plot, axes = _plot("Rate (Hz)", "Depth")
    modulation, pattern = found.excerpt.modulation, found.excerpt.found
    depths = np.sqrt(modulation.power[:-1])
    curve, hz = (
        depths[pattern.knock.band] if pattern else depths.max(axis=0),
        modulation.frequencies_hz,
    )
    shaft_hz = (found.rpm or 0) / 60
    marked = pattern if pattern and (pattern.damage or not found.parts) else None
    highest_order = max((it.high for it in found.parts), default=0)
    highest_hz = marked.knock.rate_hz if marked else highest_order * shaft_hz / 2
    top = max(1.3 * curve[hz > 2 * modulation.resolution_hz].max(), 0.6)
    axes.plot(hz, curve, color=_CURVE, linewidth=0.8)
    axes.set(xlim=(0, min(5.5 * highest_hz or 500, hz[-1])), ylim=(0, top))
    if marked:
        harmonics_hz = marked.knock.rate_hz * np.arange(1, 6)
        spacing_hz = shaft_hz * (marked.parts[0].spacing if marked.parts else 1)
        marks = [(harmonics_hz, "v", "Harmonics")]
        if spacing_hz and marked.knock.rate_hz > 1.5 * spacing_hz:
            sides_hz = np.add.outer(harmonics_hz, spacing_hz * np.array([-2, -1, 1, 2])).ravel()
            marks.append((sides_hz, "|", "Sidebands"))
        for places_hz, marker, label in marks:
            above = curve[modulation.bins(places_hz)] + top / 15
            axes.plot(places_hz, above, marker, color=_FOUND, label=label)
        axes.legend(loc="upper right", ncols=2, frameon=False)
    else:
        for number, part in enumerate(
            sorted(found.parts, key=lambda it: it.low) if shaft_hz else ()
        ):
            due_hz = (part.low + part.high) / 2 * shaft_hz
            axes.axvline(due_hz, color=_EXPECTED, linestyle=":", linewidth=0.8)
            words = f" {part.fault.replace('_', ' ')}"
            axes.text(due_hz, top * (0.93 - 0.08 * (number % 4)), words, color=_EXPECTED)
    return plot


def _waveform(found: Inspection, samples: Samples, start_s: float) -> Figure:
    plot, axes = _plot("Time (s)", "Share of full scale")
    pattern = found.excerpt.found
    shown = samples[: round(RATE_HZ * max(25 / pattern.knock.rate_hz if pattern else 1, 0.1))]
    axes.plot(start_s + np.arange(len(shown)) / RATE_HZ, shown, color=_CURVE, linewidth=0.5)
    axes.margins(x=0)
    return plot


def _spectrum(found: Inspection) -> Figure:
    plot, axes = _plot("Frequency (Hz)", "dBFS in 10 Hz")
    windows = found.excerpt.windows
    power = np.mean([np.square(np.abs(transform(it.samples)[:-1])) for it in windows], axis=0)
    levels_db = decibels(power.reshape(-1, 10).sum(axis=1))[
        : int(0.048 * windows[0].source_rate_hz)
    ]
    axes.plot(10 * np.arange(len(levels_db)) + 5, levels_db, color=_CURVE, linewidth=0.8)
    axes.set(xlim=(0, 10 * len(levels_db)), ylim=(np.quantile(levels_db, 0.05) - 10, None))
    if pattern := found.excerpt.found:
        band_hz = BANDS_HZ[pattern.knock.band]
        axes.axvspan(*band_hz, color=_EXPECTED, alpha=0.15, label="The envelope's band")
        axes.legend(loc="upper right", frameon=False)
    return plot
