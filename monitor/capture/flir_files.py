"""FLIR's own format, FFF: in a radiometric JPEG, alone as .fff, or end to end as .seq.

The header and each record have a byte order of their own. The layout is as ExifTool documents it.
flyr reads only one order, so here it just turns counts into temperatures.
"""

import mmap
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from monitor.errors import InputError

_MAGIC = b"FFF\0"
_RAW_DATA, _CAMERA_INFO = 0x01, 0x20
_SETTINGS = {
    32: "emissivity object_distance reflected_apparent_temperature atmospheric_temperature "
    "ir_window_temperature ir_window_transmission",
    60: "relative_humidity",
    88: "planck_r1 planck_b planck_f",
    112: "atmospheric_trans_alpha1 atmospheric_trans_alpha2 atmospheric_trans_beta1 "
    "atmospheric_trans_beta2 atmospheric_trans_x",
    780: "planck_r2",
}
"""Runs of 32-bit floats, by their offset."""
_PLANCK_O = 776


def joined_segments(applist: list[tuple[str, bytes]]) -> bytes:
    """The FFF data in a JPEG's application segments, if it has any."""
    return b"".join(data[8:] for _, data in applist if data.startswith(b"FLIR\0"))


def kelvins_in(path: Path, data: bytes | mmap.mmap) -> Iterator[NDArray[Any]]:
    """Each frame. Damage raises an error of any type."""
    try:
        from flyr import FlyrThermogram
    except ImportError:
        raise InputError(
            f"{path}: is a FLIR radiometric file, whose temperatures need an extra. "
            "In the checkout, run systemd/install.sh --extras flir, or pip install '.[flir]'"
        ) from None
    if data[:4] != _MAGIC:
        raise ValueError
    start = 0
    while start >= 0:
        order = ">" if 100 <= struct.unpack_from(">I", data, start + 20)[0] < 200 else "<"
        index, count = struct.unpack_from(f"{order}II", data, start + 24)
        records, end = {}, index + 32 * count
        for entry in range(start + index, start + end, 32):
            kind, offset, length = struct.unpack_from(f"{order}H10xII", data, entry)
            if kind:
                end = max(end, offset + length)
            if kind in (_RAW_DATA, _CAMERA_INFO):
                records[kind] = data[start + offset : start + offset + length]
        counts = _counts(path, records[_RAW_DATA]).astype(np.int64)
        # NaN is colder than the camera's range.
        yield np.nan_to_num(FlyrThermogram(counts, _settings(records[_CAMERA_INFO])).kelvin)
        start = data.find(_MAGIC, start + end)


def _order(record: bytes) -> str:
    """Each record begins with the number 2."""
    return "<" if record[0] else ">"


def _counts(path: Path, record: bytes) -> NDArray[Any]:
    (width, height), content = struct.unpack_from(f"{_order(record)}HH", record, 2), record[32:]
    if content.startswith(b"\x89PNG"):
        pixels: Any = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_ANYDEPTH)
        # Most cameras, but not all, swap the bytes that they put in a PNG.
        return min(pixels, pixels.byteswap(), key=lambda it: np.abs(np.diff(it.astype(int))).sum())
    if len(content) < 2 * width * height and content.startswith(b"\xff\xd8"):
        raise InputError(
            f"{path}: its frames are compressed, as in a .csq file. Open it in FLIR Thermal Studio "
            "or Research Studio, and export it as .seq, or as TIFF or CSV with temperatures."
        )
    return np.frombuffer(content, f"{_order(record)}u2", width * height).reshape(height, width)


def _settings(record: bytes) -> dict[str, float]:
    order = _order(record)
    found = {"planck_o": struct.unpack_from(f"{order}i", record, _PLANCK_O)[0]}
    for offset, text in _SETTINGS.items():
        names = text.split()
        found |= zip(
            names, struct.unpack_from(f"{order}{len(names)}f", record, offset), strict=True
        )
    if found["relative_humidity"] > 2:  # some cameras give per cent
        found["relative_humidity"] /= 100
    return found
