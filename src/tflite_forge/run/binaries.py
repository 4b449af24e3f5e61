"""The files that are copied to a device, from a forge build or from elsewhere."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from tflite_forge.base.errors import InputError, did_you_mean
from tflite_forge.base.files import file_digest
from tflite_forge.build.manifest import Artifacts, ShippedFile
from tflite_forge.config.catalog import Catalog
from tflite_forge.config.platforms import Platform
from tflite_forge.config.products import Delegate, Role
from tflite_forge.device.base import Device
from tflite_forge.run.setups import Setup

# The delegate name for a plug-in that the catalog does not describe, and its path on the device.
ANY_PLUGIN = "external"
PLUGIN = "plugin/delegate.so"
_ON_DEVICE = ("/", "./")


@dataclass(frozen=True)
class Binaries:
    platform: Platform
    # The local file for each path on the device.
    files: Mapping[str, Path]
    by_role: Mapping[Role, ShippedFile]
    # Every known delegate by name. `built_with` names the ones that these files contain.
    delegates: Mapping[str, Delegate]
    built_with: tuple[str, ...]
    # The path of a forge_runner among `files`. If empty, one is compiled on demand.
    runner: str = ""
    # Whether the files find each other only through LD_LIBRARY_PATH.
    need_search_path: bool = False

    @classmethod
    def of_build(cls, artifacts: Artifacts, catalog: Catalog) -> "Binaries":
        artifacts.require_intact()
        manifest, runner = artifacts.manifest, artifacts.with_role("runner")
        delegates = {delegate.name: delegate for delegate in manifest.known_delegates(catalog)}
        return cls(
            manifest.platform,
            {file.path: artifacts.folder / file.path for file in artifacts.binaries},
            {it.role: own for it in artifacts.binaries if (own := artifacts.with_role(it.role))},
            delegates,
            # An older manifest may name a delegate whose YAML file is in another project.
            tuple(name for name in manifest.delegates if name in delegates),
            runner.path if runner else "",
            # On Linux the files must find each other through $ORIGIN. Android 6 lacks $ORIGIN.
            need_search_path=manifest.platform.system.os == "android",
        )

    def with_plugin(self, library: Path | None, options: Mapping[str, str]) -> "Binaries":
        """Adds a plug-in from this machine, if any, and gives every plug-in these options."""
        binaries = self
        for name, delegate in self.delegates.items():
            if delegate.use.plugin:
                defaults = delegate.use.options
                merged = defaults.model_copy(update={"any": {**defaults.any, **options}})
                binaries = binaries.with_use(name, options=merged)
        if library is None:
            return binaries
        return replace(
            binaries.with_use(ANY_PLUGIN, library=PLUGIN),
            files={**self.files, PLUGIN: library},
            built_with=(*self.built_with, ANY_PLUGIN),
        )

    def with_use(self, name: str, **changes: object) -> "Binaries":
        delegate = self.delegate(name)
        changed = delegate.model_copy(update={"use": delegate.use.model_copy(update=changes)})
        return replace(self, delegates={**self.delegates, name: changed})

    def delegate(self, name: str) -> Delegate:
        if name not in self.delegates:
            raise InputError(f"There is no delegate {name!r}.", did_you_mean(name, self.delegates))
        return self.delegates[name]

    def library_of(self, delegate: Delegate) -> str:
        """Returns the delegate's library: a path in `files`, a path on the device, or ""."""
        wanted = delegate.use.library or ""
        if wanted.startswith(_ON_DEVICE) or wanted in self.files:
            return wanted
        return next((it for it in self.files if fnmatchcase(PurePosixPath(it).name, wanted)), "")

    def identity(self, setup: Setup) -> dict[str, object]:
        """Returns the settings that can change a check's result, without any local paths."""
        found = {key: value for key, value in setup.evidence().items() if key != "profile"}
        delegate = self.delegates.get(setup.delegate)
        if delegate and delegate.use.plugin:
            library = self.library_of(delegate)
            found["library"] = (
                file_digest(self.files[library]) if library in self.files else library
            )
            found["options"] = delegate.use.options.at(setup.precision)
        return found

    def install(self, device: Device, prefix: str = "") -> "Installation":
        """Copies the files to the device. With a `prefix`, two builds can share a session."""
        device.put({prefix + path: source for path, source in self.files.items()})
        return Installation(self, device, prefix)


@dataclass(frozen=True)
class Installation:
    binaries: Binaries
    device: Device
    prefix: str = ""

    def place(self, path: str) -> str:
        """Returns the path by which a command on the device finds one of the files."""
        return path if path.startswith(_ON_DEVICE) else f"./{self.prefix}{path}"

    @property
    def env(self) -> dict[str, str]:
        if not self.binaries.need_search_path:
            return {}
        folders = (f"{self.prefix}lib", self.device.settings.env.get("LD_LIBRARY_PATH"))
        return {"LD_LIBRARY_PATH": ":".join(filter(None, folders))}
