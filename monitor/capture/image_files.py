"""Still images, with their temperatures where the file gives a scale."""

import contextlib
import io
import itertools
import mmap
import os
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageSequence

from monitor.capture.flir_files import joined_segments, kelvins_in
from monitor.capture.temperature_tables import Unit, from_degrees, from_kelvin
from monitor.capture.validation import MAX_PIXELS
from monitor.contract import Frame, Pixels
from monitor.errors import InputError

_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "PPM", "WEBP")
_AS_STORED = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
_XMP_TAG = 700
# FLIR's cameras state kelvin per count in this XMP property, and 0 when counts are not linear.
_GAIN = re.compile(rb"""TlinearGain(?:>|=["'])\s*(\d{1,9}(?:\.\d+)?(?:e-\d+)?)""", re.IGNORECASE)
_XMP = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
    '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description xmlns:Camera="http://pix4d.com/camera/1.0/">'
    "<Camera:TlinearGain>{!r}</Camera:TlinearGain>"
    "</rdf:Description></rdf:RDF></x:xmpmeta>"
)


def read_images(path: Path, alias: str, period_s: float, unit: Unit | None) -> Iterator[Frame]:
    """The picture in a file, or each in a TIFF stack. `alias` is a plain name for the file."""
    with _decoding(path), Image.open(alias, formats=_FORMATS) as header:
        refuse_oversized(path, *header.size)
        stated = _stated_scale(header.info.get("xmp") or b"")
        radiometric = joined_segments(getattr(header, "applist", []))
        pages = [0]
        if header.format == "TIFF":
            sizes = [page.size for page in ImageSequence.Iterator(header)]
            pages = [index for index, size in enumerate(sizes) if size == sizes[0]]  # no previews
    if radiometric:
        yield from read_flir(path, radiometric, period_s)
        return
    for position, page in enumerate(pages):
        with _decoding(path):
            if page:
                decoded = cv2.imreadmulti(alias, page, 1, flags=_AS_STORED)[1][0]
            else:  # unlike imread, this refuses a JPEG that is cut off
                decoded = cv2.imdecode(np.fromfile(alias, np.uint8), _AS_STORED)  # type: ignore[assignment]
            if decoded is None:
                raise ValueError
        if decoded.dtype.kind == "f" and decoded.ndim == 2:
            yield from_degrees(path, decoded, unit, position * period_s)
            continue
        pixels = _plain(path, decoded)
        yield Frame(pixels, stated if pixels.dtype == np.uint16 else None, position * period_s)


def _stated_scale(xmp: bytes) -> float | None:
    if gain := _GAIN.search(xmp):
        return float(gain[1]) or None
    # This radiometric camera gives only its name, and its TIFFs have a fixed scale.
    return 0.04 if b"cameraModel>Duo Pro R<" in xmp else None


def encode_image(frame: Frame) -> tuple[str, bytes]:
    """The suffix and content of a file from which `read_images` gives this frame back."""
    if frame.kelvin_per_count is None or frame.pixels.dtype != np.uint16:
        return ".png", cv2.imencode(".png", frame.pixels)[1].tobytes()
    content = io.BytesIO()
    tags = {_XMP_TAG: _XMP.format(frame.kelvin_per_count).encode()}
    Image.fromarray(frame.pixels).save(
        content, "TIFF", compression="tiff_adobe_deflate", tiffinfo=tags
    )
    return ".tiff", content.getvalue()


def refuse_oversized(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise _oversized(path)


def _oversized(path: Path) -> InputError:
    return InputError(f"{path}: has over {MAX_PIXELS // 10**6} million pixels. Scale it down.")


def _plain(path: Path, pixels: NDArray[Any]) -> Pixels:
    if pixels.dtype not in (np.uint8, np.uint16):
        raise InputError(
            f"{path}: its pixels are {pixels.dtype}, in an unknown unit. "
            "Export 8- or 16-bit counts, or the camera's radiometric JPEG."
        )
    if pixels.dtype == np.uint16 and pixels.ndim == 3:
        is_grey = (pixels == pixels[..., :1]).all()
        return pixels[..., 0].copy() if is_grey else (pixels >> 8).astype(np.uint8)
    return pixels


def read_flir(path: Path, data: bytes | mmap.mmap, period_s: float) -> Iterator[Frame]:
    kelvins = kelvins_in(path, data)
    for position in itertools.count():
        with _decoding(path, "a FLIR radiometric file"):
            kelvin = next(kelvins, None)
        if kelvin is None:
            return
        yield from_kelvin(kelvin, position * period_s)


@contextlib.contextmanager
def _decoding(path: Path, kind: str = "an image") -> Iterator[None]:
    """Turn a decoder's failure into one message. libpng and libjpeg write straight to stderr."""
    stderr = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as null, warnings.catch_warnings(action="ignore"):
            os.dup2(null.fileno(), 2)
            yield
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise _oversized(path) from None
    except Exception:  # decoders answer damage with errors of every type
        raise InputError(
            f"{path}: not readable as {kind}. It is damaged, cut off or in a rare format. "
            "Use PNG, BMP, JPEG or TIFF."
        ) from None
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
