"""The context that every stage receives: the project, the cache, site settings and a reporter."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from tflite_forge.base.cache import Cache
from tflite_forge.base.errors import InputError
from tflite_forge.base.reporter import Reporter
from tflite_forge.config.catalog import Catalog, find_project
from tflite_forge.config.site import Site, load_site


@dataclass(frozen=True)
class Forge:
    catalog: Catalog
    cache: Cache
    site: Site = field(default_factory=Site)
    reporter: Reporter = field(default_factory=Reporter)
    # Do not use the network, only the cache and the site's archives.
    offline: bool = False

    @classmethod
    def open(
        cls,
        reporter: Reporter | None = None,
        *,
        offline: bool = False,
        project: str | os.PathLike[str] | None = None,
    ) -> "Forge":
        """Opens `project`, by default the one that contains the current folder."""
        folder = find_project() if project is None else Path(project).resolve()
        if not folder.is_dir():
            raise InputError(f"The project {folder} is not a folder.")
        cache = Cache.from_environment()
        return cls(Catalog(folder), cache, load_site(folder), reporter or Reporter(), offline)

    @property
    def artifacts(self) -> Path:
        return self.catalog.project / "artifacts"
