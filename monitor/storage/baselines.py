"""An asset's baselines as one stored record: an .npz archive of plain arrays."""

import io

import numpy as np

from monitor.learning.model import Arrays
from monitor.storage.migrations import upgrade_baseline


def pack(baselines: dict[str, Arrays]) -> bytes:
    file = io.BytesIO()
    members = {
        f"{sensor}/{name}": array
        for sensor, arrays in baselines.items()
        for name, array in arrays.items()
    }
    np.savez(file, **members)  # type: ignore[arg-type]
    return file.getvalue()


def unpack(record: bytes) -> dict[str, Arrays]:
    baselines: dict[str, Arrays] = {}
    with np.lib.npyio.NpzFile(io.BytesIO(record), allow_pickle=False) as archive:
        for member in archive.files:
            sensor, name = member.split("/", 1)
            baselines.setdefault(sensor, {})[name] = archive[member]
    return {key: upgrade_baseline(key, arrays) for key, arrays in baselines.items()}
