"""`export`: an asset's clips as a data set that `train` reads."""

from collections import Counter
from pathlib import Path
from typing import Annotated, get_args

import typer

from monitor.cli.options import DEFAULT_CONFIG, ConfigOption
from monitor.contract import Kind
from monitor.errors import InputError


def export(
    asset: Annotated[str, typer.Argument(help="The asset's name in the config.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")],
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Turn an asset's clips, and what its repairs found, into a data set for `train`."""
    from monitor.cli.record import train_command
    from monitor.config.load import load_config
    from monitor.config.problems import suggest
    from monitor.daemon.client import flush
    from monitor.outputs.evidence.data_set import TABLE, write_data_set
    from monitor.outputs.evidence.entries import kept
    from monitor.outputs.evidence.folder import evidence_folder

    loaded = load_config(config)
    if asset not in loaded.assets:
        raise InputError(f"{config}: has no asset {asset!r}. {suggest(asset, loaded.assets)}")
    flush(config)
    try:
        entries = kept(folder := evidence_folder(loaded), asset)
    except OSError as error:
        raise InputError(
            f"{error.filename}: cannot be read ({error.strerror}). "
            "Use sudo, or join the daemon's group."
        ) from None
    if not entries:
        first = "The first is taken when its baseline is finished."
        why = first if loaded.evidence.enabled else "They need enabled = true under [evidence]."
        raise InputError(f"{folder}: holds no clips of {asset}. {why}")
    try:
        out.mkdir(parents=True, exist_ok=True)
        if any(out.iterdir()):
            raise InputError(
                f"{out}: is not empty, and old labels must not mix with new. Name another."
            )
        exported = write_data_set(entries, out)
    except OSError as error:
        raise InputError(f"{out}: cannot be written ({error.strerror}).") from None

    for kind in get_args(Kind):
        own = [it for it in exported if it.clip.sensor == kind]
        for (label, why), count in Counter((it.clip.label, it.clip.why) for it in own).items():
            print(f"{kind}, {label or 'left out'}: {count} file(s). {why}")
        if len({it.clip.label for it in own if it.file}) > 1:
            print(f"  Next: {train_command(kind, asset, loaded.assets[asset], out)}")
        elif own:
            print(f"  Too few labels yet for the {kind} model, which needs two.")
    print(f"{out / TABLE} says how each file got its label.")
