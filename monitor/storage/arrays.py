"""Each sensor's named arrays as one stored record: an .npz archive of plain arrays."""

import io

import numpy as np

from monitor.learning.model import Arrays


def pack(by_sensor: dict[str, Arrays], *, compress: bool = False) -> bytes:
    file = io.BytesIO()
    members = {
        f"{sensor}/{name}": array
        for sensor, arrays in by_sensor.items()
        for name, array in arrays.items()
    }
    (np.savez_compressed if compress else np.savez)(file, **members)  # type: ignore[arg-type]
    return file.getvalue()


def unpack(record: bytes) -> dict[str, Arrays]:
    by_sensor: dict[str, Arrays] = {}
    with np.lib.npyio.NpzFile(io.BytesIO(record), allow_pickle=False) as archive:
        for member in archive.files:
            sensor, name = member.split("/", 1)
            by_sensor.setdefault(sensor, {})[name] = archive[member]
    return by_sensor
