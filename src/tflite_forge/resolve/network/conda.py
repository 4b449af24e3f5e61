"""Installs packages from conda-forge, or from the site's mirror of it."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import urlsplit

from tflite_forge.base.credentials import BLANK, basic_token, redact, split_login, without_secrets
from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.base.files import remove
from tflite_forge.config.forge import Forge
from tflite_forge.resolve.components import Package
from tflite_forge.resolve.store import require_network

if TYPE_CHECKING:
    from rattler.networking import Client

CondaPlatform = Literal["linux-64", "linux-aarch64"]


def install_from_conda(
    forge: Forge,
    what: str,
    specs: Sequence[str],
    folder: Path,
    platform: CondaPlatform,
    glibc: str,
    mounted_at: str,
) -> tuple[Package, ...]:
    """Fills `folder` with packages that run on that glibc, whichever this machine has."""
    import asyncio

    import rattler

    require_network(forge, what)
    forge.reporter.note(f"Installing {what} from conda-forge")
    build, downloads = rattler.BuildString("0"), folder.parent / "packages"
    system = [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), build)
        for name, version in (("__unix", "0"), ("__linux", "4.18"), ("__glibc", glibc))
    ]

    async def install() -> "list[rattler.RepoDataRecord]":
        channel, client = conda_access(forge.site.conda_mirror or "conda-forge")
        records = await rattler.solve(
            [channel],
            specs,
            gateway=rattler.Gateway(cache_dir=forge.cache.area("conda") / "index", client=client),
            platforms=[platform, "noarch"],
            virtual_packages=system,
        )
        await rattler.install(
            records,
            folder,
            cache_dir=downloads,
            client=client,
            show_progress=False,
            alternative_target_prefix=mounted_at,
        )
        return records

    try:
        records = asyncio.run(install())
    except Exception as error:  # rattler's errors share no base class.
        reason = redact(str(error).strip(), forge.site.secrets)
        fix = "Check the network. FORGE_CONDA_MIRROR names a mirror of the conda-forge channel."
        raise EnvironmentFault(f"Cannot install {what}: {reason}", fix) from None
    remove(downloads)
    packages = (
        Package(
            name=record.name.normalized,
            version=f"{record.version}-{record.build}",
            sha256=(record.sha256 or b"").hex(),
        )
        for record in records
    )
    return tuple(sorted(packages, key=lambda package: package.name))


def conda_access(mirror: str) -> "tuple[str, Client | None]":
    """The channel's URL without credentials, and a client that adds them to each request.

    rattler writes the channel's URL to disk, so it must not contain a login or a token.
    """
    from rattler.networking import AddHeadersMiddleware, Client, MirrorMiddleware, RetryMiddleware

    address, login = split_login(mirror)
    channel = without_secrets(address).replace(f"/t/{BLANK}", "")
    if channel == mirror:
        return mirror, None
    host = urlsplit(address).hostname
    headers = {"Authorization": f"Basic {basic_token(login)}"} if login else None
    layers: list[Any] = [
        RetryMiddleware(),
        MirrorMiddleware({f"{channel.rstrip('/')}/": [f"{address.rstrip('/')}/"]}),
        AddHeadersMiddleware(lambda asked, _: headers if asked == host else None),
    ]
    return channel, Client(layers)
