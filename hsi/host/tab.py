"""The dashboard tab of a package install. Hermes looks for tabs only in `plugins/*/dashboard/`."""

import shutil
from pathlib import Path

from hsi.resources import data_path

FOLDER = "self-improvement-tab"  # not the plugin's name, which a later `hermes plugins install` needs free


def link_tab(home: Path) -> None:
    """A link, so that an upgrade of the package reaches the tab. A plugin folder has its own, and gets none."""
    source, link = data_path("dashboard"), home / "plugins" / FOLDER / "dashboard"
    if (source.parent / "plugin.yaml").exists() or link.resolve() == source:
        return
    link.parent.mkdir(parents=True, exist_ok=True)
    if link.is_symlink():  # to an earlier environment
        link.unlink()
    try:
        link.symlink_to(source, target_is_directory=True)
    except OSError:  # Windows may allow no links
        shutil.copytree(source, link, dirs_exist_ok=True)
