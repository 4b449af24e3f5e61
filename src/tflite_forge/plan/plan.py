"""The plan of one build: its flags, its Bazel command, and the files that it produces."""

import posixpath
import re
from dataclasses import dataclass
from itertools import groupby

from tflite_forge.base.files import value_digest
from tflite_forge.config.fields import version_tuple
from tflite_forge.config.modes import mode_of
from tflite_forge.config.products import Product
from tflite_forge.config.profile import of_audit
from tflite_forge.config.variant import Variant
from tflite_forge.plan.flags import Flag, plan_flags
from tflite_forge.resolve.components import Component
from tflite_forge.resolve.declared import MacroReaders
from tflite_forge.resolve.tools.bazel import launcher

# Paths inside the container. They are the same on every machine, which keeps outputs identical.
TREES = "/forge/workspace"
STATE = "/forge/state"
RUN = "/forge/run"
ACTIONS = "/forge/actions"
DOWNLOADS = "/forge/downloads"
NDK = "/forge/ndk"
SDK = "/forge/sdk"

# The target that builds every product from merged translation units.
MERGED = "//forge/merged"
# The folder for wheels in an artifact folder.
WHEELS = "wheel"
# Empty lines accept the default of each prompt that the environment does not answer. There are
# only 200, so that a prompt without a default causes an error instead of an endless loop.
CONFIGURE = ("bash", "-c", "./configure < <(yes '' | head -n 200)")
# The default answers to ./configure, for TensorFlow 2.2 and later.
_CONFIGURE_ANSWERS = {
    "PYTHON_BIN_PATH": "/usr/bin/python3",
    "PYTHON_LIB_PATH": "/usr/lib/python3/dist-packages",
    "TF_ENABLE_XLA": "0",
    "TF_NEED_OPENCL_SYCL": "0",
    "TF_NEED_CUDA": "0",
    "TF_NEED_ROCM": "0",
    "TF_NEED_MPI": "0",
    "TF_DOWNLOAD_CLANG": "0",
    "CC_OPT_FLAGS": "-Wno-sign-compare",
    "TF_SET_ANDROID_WORKSPACE": "0",
}


@dataclass(frozen=True)
class Output:
    """One file that Bazel builds for a product."""

    product: Product
    label: str
    file: str
    # The file's path below bazel-bin.
    built: str
    headers: tuple[str, ...]

    @property
    def is_python_module(self) -> bool:
        return self.product.role == "wheel"

    @property
    def shipped(self) -> str:
        """The file's path in the artifact folder."""
        if self.is_python_module:
            return f"{WHEELS}/{self.file}"
        return f"{'lib' if '.so' in self.file or self.file.endswith('.a') else 'bin'}/{self.file}"


@dataclass(frozen=True)
class BuildPlan:
    variant: Variant
    macro_readers: MacroReaders
    flags: tuple[Flag, ...]
    outputs: tuple[Output, ...]
    # Empty when ./configure is not run.
    configure_env: dict[str, str]

    @property
    def merges(self) -> bool:
        """Whether source files are compiled together, in merged translation units."""
        return _merges(self.variant)

    @property
    def targets(self) -> tuple[str, ...]:
        return (MERGED,) if self.merges else tuple(output.label for output in self.outputs)

    @property
    def workdir(self) -> str:
        return posixpath.normpath(f"{TREES}/{self.variant.source.workspace}")

    def fragment(self, *, explain: bool = False) -> str:
        """The flags as a bazelrc fragment. `explain` adds the line of YAML behind each."""
        variant, config = self.variant, config_name(self.variant)
        # A final backslash would join the next line to a comment.
        description = variant.profile.description.rstrip("\\ ")
        lines = [
            "# Written by `tflite-forge render`. Change the profile, not this file.",
            "#",
            f"# {variant.name}: {description}" if description else f"# {variant.name}",
            f"# Use with Bazel {variant.source.bazel.version}: bazel build --config={config}",
            *(f"#   {output.label}" for output in self.outputs),
        ]
        for reason, flags in groupby(self.flags, lambda flag: flag.reason):
            lines += ["", f"# {reason}"]
            for flag in flags:
                comment = "  # " + flag.origin.strip("\\") if explain else ""
                lines.append(f"build:{config} {quote(flag.text)}{comment}")
        return "\n".join(lines) + "\n"

    @property
    def bazel(self) -> tuple[str, ...]:
        """Bazel with its start-up options. It runs without a server, so the JVM must start fast."""
        return (
            *launcher(self.variant.source.bazel),
            *("--batch", "--nohome_rc", "--nosystem_rc", f"--bazelrc={RUN}/site.bazelrc"),
            *(f"--output_user_root={STATE}/root", f"--output_base={STATE}/out"),
            *("--host_jvm_args=-XX:TieredStopAtLevel=1", "--host_jvm_args=-XX:-UsePerfData"),
            # Bazel's own logs would hold credentials: from its options, or echoed by a server.
            *("--host_jvm_args=-Djava.util.logging.config.file=/dev/null", "--nowrite_command_log"),
            *(f"--host_jvm_args={it}" for it in mode_of(self.variant.source).jvm_options),
        )

    def build_command(self, *options: str) -> tuple[str, ...]:
        config = f"--config={config_name(self.variant)}"
        return (*self.bazel, "build", config, *options, "--", *self.targets)

    def input_key(self, components: tuple[Component, ...]) -> str:
        """A digest of everything that can change the artifacts. It has no local paths in it."""
        variant = self.variant
        profile = variant.profile.model_dump(
            mode="json", exclude={"overlays", "models", "proven", "waive"}
        )
        entries = (variant.platform, variant.source, variant.toolchain, *variant.products)
        return value_digest(
            [
                profile,
                # Waivers and model settings count, because they go into the manifest.
                of_audit(variant.profile.waive),
                [entry.settings for entry in variant.profile.model_entries],
                [entry.model_dump(mode="json") for entry in (*entries, *variant.delegates)],
                [flag.text for flag in self.flags],
                [(component.title, component.digest) for component in components],
            ]
        )


def make_plan(variant: Variant, readers: MacroReaders | None = None) -> BuildPlan:
    """Plans a build. `readers` are those found in the trees, instead of the declared ones."""
    readers = variant.source.macro_readers if readers is None else readers
    return BuildPlan(
        variant=variant,
        macro_readers=readers,
        flags=plan_flags(variant, readers),
        outputs=tuple(_output(variant, product) for product in variant.products),
        configure_env=_configure_env(variant),
    )


def _merges(variant: Variant) -> bool:
    tuning = variant.profile.tuning
    can_merge = mode_of(variant.source).uses_own_rules and variant.source.merging is not None
    return can_merge and tuning.merge_units and tuning.single_pic


def _output(variant: Variant, product: Product) -> Output:
    lite = variant.source.lite_package.removeprefix("//")
    label = product.label
    for version in sorted(product.label_before, key=version_tuple, reverse=True):
        if version_tuple(variant.source.tensorflow) < version_tuple(version):
            label = product.label_before[version]
    headers = product.headers
    is_own = product.name in variant.profile.own_products
    if not is_own and (replacement := variant.source.products.get(product.name)):
        label, headers = replacement.label, replacement.headers
    label = label.replace("{lite}", lite)
    repository, _, rest = label.partition("//")
    package, _, name = rest.partition(":")
    file = product.file or (name or package).rpartition("/")[2]
    built = file
    if product.role == "wheel" and (module := variant.source.python):
        # Bazel names a shared cc_binary libNAME.so.
        built, file = f"lib{file}.so", f"{module.name}.abi3.so"
    folder = f"external/{repository[1:]}/{package}" if repository[1:] else package
    if product.role in ("tflite-c", "tflite-cxx", "tflite-static"):
        for delegate in variant.delegates:
            if version_tuple(variant.source.tensorflow) >= version_tuple(delegate.headers_since):
                headers += delegate.headers
    return Output(
        product=product,
        label=label,
        file=file,
        built=f"{MERGED[2:]}/{file}" if _merges(variant) else posixpath.join(folder, built),
        headers=tuple(header.replace("{lite}", lite) for header in headers),
    )


def _configure_env(variant: Variant) -> dict[str, str]:
    if not mode_of(variant.source).uses_tree_setup:
        return {}
    env = _CONFIGURE_ANSWERS | variant.source.configure_env
    if variant.toolchain.kind == "ndk":
        env |= {
            "TF_SET_ANDROID_WORKSPACE": "1",
            "ANDROID_NDK_HOME": NDK,
            "ANDROID_NDK_API_LEVEL": str(variant.platform.system.android_api),
            "ANDROID_SDK_HOME": SDK,
            "ANDROID_API_LEVEL": "27",
            "ANDROID_BUILD_TOOLS_VERSION": "28.0.3",
        }
    return env | variant.toolchain.configure_env | variant.profile.configure_env


def quote(word: str) -> str:
    """Quotes a word for an rc file. Unlike a shell, Bazel reads escapes inside single quotes."""
    if re.fullmatch(r"[\w@%+=:,./$\[\]^-]+", word, re.ASCII):
        return word
    return "'" + re.sub(r"['\\]", r"\\\g<0>", word) + "'"


def config_name(variant: Variant) -> str:
    """The name for --config. Its prefix avoids a tree's own configs, such as DeepSpeech's rpi3."""
    return f"forge-{variant.name}"
