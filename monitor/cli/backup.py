"""`backup` and `restore`: all that a box has learned, in one file."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from monitor.cli.options import DEFAULT_CONFIG, ConfigOption
from monitor.errors import InputError
from monitor.times import local_second

File = Annotated[Path, typer.Argument(metavar="FILE", help="The backup, which is a ZIP file.")]


def backup(file: File, config: ConfigOption = DEFAULT_CONFIG) -> None:
    """Save state, baselines, queued alerts, history, models and config. The daemon may run."""
    from monitor.daemon.client import flush
    from monitor.storage.backup import write_backup

    try:
        problem = flush(config)
    except InputError as error:  # a daemon that hangs is a good reason for a backup
        problem = str(error)
    if problem:
        print(f"warning: the newest may be missing. {problem}", file=sys.stderr)
    manifest = write_backup(config, file)
    held = [it for it in manifest.sha256 if it not in manifest.models.values()]
    size_mb = file.stat().st_size / 1e6
    print(f"Wrote {file} ({size_mb:.1f} MB): {', '.join([*held, *manifest.models])}.")
    print("Keep it off this box. It holds no evidence, password files or certificates.")


def restore(file: File, config: ConfigOption = DEFAULT_CONFIG) -> None:
    """Put back a backup's state, history and models, and its config where there is none."""
    from monitor.storage.restore import restore_backup

    restored = restore_backup(file, config)
    print(f"The backup is of {local_second(restored.manifest.time.timestamp())}.")
    for path in restored.written:
        print(f"Wrote {path}")
    for path in restored.kept:
        print(f"Kept what it replaced as {path}")
    if restored.other_config:
        print(
            f"{config} differs from the backup's, and stays. To use the backup's, move "
            f"{restored.other_config} over it and run restore again, before you start the daemon."
        )
    for path in restored.missing:
        print(f"The backup's config names {path}, which no backup holds. Put it there.")
    if restored.refused:
        raise InputError(
            f"Not written: {', '.join(map(str, restored.refused))}. A backup alone may name only "
            "places in the config's folder, and only .npz files as models. "
            f"If {config} names these too and they are right, run restore again."
        )
