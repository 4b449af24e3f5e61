"""A build hook that adds the packages for reading models when installing on 64-bit ARM Linux.

Those packages have no 32-bit builds. A 32-bit Raspberry Pi OS often runs on a 64-bit kernel, and
pip's markers see only the kernel's `aarch64`. So pyproject.toml leaves the packages out there,
and this hook, which runs in the installing Python, puts them back if that Python is 64-bit.
"""

import platform
import sys

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ModelPackages(BuildHookInterface):
    def initialize(self, version, build_data):
        if platform.machine() == "aarch64" and sys.maxsize > 2**32:
            for requirement in self.metadata.core.dependencies:
                package, _, marker = requirement.partition(";")
                if "aarch64" in marker:
                    build_data["dependencies"].append(f"{package}; platform_machine == 'aarch64'")
