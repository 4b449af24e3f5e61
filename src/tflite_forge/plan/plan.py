"""The plan of one build: its flags, what it asks Bazel for, and where the results appear."""

import posixpath
from dataclasses import dataclass

from tflite_forge.base.files import value_digest
from tflite_forge.config.fields import version_tuple
from tflite_forge.config.platforms import TRIPLE
from tflite_forge.config.products import Product
from tflite_forge.config.profile import of_audit
from tflite_forge.config.variant import Variant
from tflite_forge.plan.flags import Flag, plan_flags
from tflite_forge.plan.rcfile import config_name, render_fragment
from tflite_forge.resolve.components import Component
from tflite_forge.resolve.declared import ResolvedChoices, declared_choices
from tflite_forge.resolve.tools.bazel import launcher

# Where the container sees things. They are the same on every machine, and so are the outputs.
TREES = "/forge/workspace"
STATE = "/forge/state"
RUN = "/forge/run"
ACTIONS = "/forge/actions"
DOWNLOADS = "/forge/downloads"
NDK = "/forge/ndk"
SDK = "/forge/sdk"
MERGED = "//forge/merged"
# Among the artifacts.
WHEELS = "wheel"
# What every ./configure since TensorFlow 2.2 is told, unless a source or profile says otherwise.
_ANSWERS = {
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
    product: Product
    label: str
    file: str
    # Its path below bazel-bin.
    built: str
    headers: tuple[str, ...]
    # The Python that it is an extension module for.
    python: str = ""

    @property
    def shipped(self) -> str:
        if self.python:
            return f"{WHEELS}/{self.file}"
        return f"{'lib' if '.so' in self.file or self.file.endswith('.a') else 'bin'}/{self.file}"


@dataclass(frozen=True)
class BuildPlan:
    variant: Variant
    choices: ResolvedChoices
    flags: tuple[Flag, ...]
    outputs: tuple[Output, ...]
    # Empty when ./configure is not run.
    configure_env: dict[str, str]

    @property
    def merges(self) -> bool:
        return _merges(self.variant)

    @property
    def targets(self) -> tuple[str, ...]:
        return (MERGED,) if self.merges else tuple(output.label for output in self.outputs)

    @property
    def workdir(self) -> str:
        return posixpath.normpath(f"{TREES}/{self.variant.source.workspace}")

    def fragment(self, *, explain: bool = False) -> str:
        labels = [output.label for output in self.outputs]
        return render_fragment(self.variant, self.flags, labels, explain=explain)

    @property
    def bazel(self) -> tuple[str, ...]:
        """Bazel with its start-up options. It lives for one command, so a quick JVM start pays."""
        return (
            *launcher(self.variant.source.bazel),
            *("--batch", "--nohome_rc", "--nosystem_rc", f"--bazelrc={RUN}/site.bazelrc"),
            *(f"--output_user_root={STATE}/root", f"--output_base={STATE}/out"),
            *("--host_jvm_args=-XX:TieredStopAtLevel=1", "--host_jvm_args=-XX:-UsePerfData"),
            # Bazel's own java.log would hold every option, credentials included.
            "--host_jvm_args=-Djava.util.logging.config.file=/dev/null",
            *_lean_jvm(self.variant),
        )

    def build_command(self, *options: str) -> tuple[str, ...]:
        config = f"--config={config_name(self.variant)}"
        return (*self.bazel, "build", config, *options, "--", *self.targets)

    def input_key(self, components: tuple[Component, ...]) -> str:
        """Covers all that can change the artifacts, but not where this machine keeps it."""
        variant = self.variant
        profile = variant.profile.model_dump(
            mode="json", exclude={"overlays", "models", "proven", "waive"}
        )
        entries = (variant.platform, variant.source, variant.toolchain, *variant.products)
        return value_digest(
            [
                profile,
                # These go into the manifest.
                of_audit(variant.profile.waive),
                [entry.settings for entry in variant.profile.model_entries],
                [entry.model_dump(mode="json") for entry in (*entries, *variant.delegates)],
                [flag.text for flag in self.flags],
                [(component.title, component.digest) for component in components],
            ]
        )


def make_plan(variant: Variant, choices: ResolvedChoices | None = None) -> BuildPlan:
    """Without `choices` it plans from the declared pins, which needs no download."""
    choices = choices or declared_choices(variant)
    return BuildPlan(
        variant=variant,
        choices=choices,
        flags=plan_flags(variant, choices),
        outputs=tuple(it for product in variant.products for it in _outputs(variant, product)),
        configure_env=_configure_env(variant),
    )


def _merges(variant: Variant) -> bool:
    tuning = variant.profile.tuning
    can_merge = variant.source.mode == "lean" and variant.source.merging is not None
    return can_merge and tuning.merge_units and tuning.single_pic


def _lean_jvm(variant: Variant) -> tuple[str, ...]:
    """The lean workspace is small enough for the collector that starts quickest."""
    if variant.source.mode != "lean":
        return ()
    return ("--host_jvm_args=-XX:+UseSerialGC", "--host_jvm_args=-XX:-BytecodeVerificationRemote")


def _outputs(variant: Variant, product: Product) -> list[Output]:
    output, module = _output(variant, product), variant.source.python
    if product.role != "wheel" or not module:
        return [output]
    outputs = []
    for version in variant.pythons:
        abi = f"cpython-{version.replace('.', '')}-{TRIPLE[variant.profile.arch]}"
        file, label = f"{module.name}.{abi}.so", f"{output.label}-{version}"
        # Bazel names a shared cc_binary libNAME.so.
        name = file if _merges(variant) else f"lib{output.file}-{version}.so"
        built = posixpath.join(posixpath.dirname(output.built), name)
        outputs.append(Output(product, label, file, built, (), version))
    return outputs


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
    folder = f"external/{repository[1:]}/{package}" if repository[1:] else package
    if product.role in ("tflite-c", "tflite-cxx", "tflite-static"):
        for delegate in variant.delegates:
            if version_tuple(variant.source.tensorflow) >= version_tuple(delegate.headers_since):
                headers += delegate.headers
    return Output(
        product=product,
        label=label,
        file=file,
        built=posixpath.join(MERGED[2:] if _merges(variant) else folder, file),
        headers=tuple(header.replace("{lite}", lite) for header in headers),
    )


def _configure_env(variant: Variant) -> dict[str, str]:
    if variant.source.mode == "lean":
        return {}
    env = _ANSWERS | variant.source.configure_env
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
