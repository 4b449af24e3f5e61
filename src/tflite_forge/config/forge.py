"""What every stage is handed: the project, the cache, the site and a reporter."""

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
    # Use only what the cache and the site's archives hold.
    offline: bool = False

    @classmethod
    def open(
        cls,
        reporter: Reporter | None = None,
        *,
        offline: bool = False,
        project: str | os.PathLike[str] | None = None,
    ) -> "Forge":
        """That project, or else the one around the current folder, with this user's cache."""
        folder = find_project() if project is None else Path(project).resolve()
        if not folder.is_dir():
            raise InputError(f"The project {folder} is not a folder.")
        cache = Cache.from_environment()
        return cls(Catalog(folder), cache, load_site(folder), reporter or Reporter(), offline)

    @property
    def artifacts(self) -> Path:
        return self.catalog.project / "artifacts"
