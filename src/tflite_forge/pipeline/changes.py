"""Says whether artifacts are up to date, and if not, which input is to blame."""

from tflite_forge.build.manifest import Artifacts
from tflite_forge.plan.plan import BuildPlan
from tflite_forge.resolve.inputs import Inputs


def what_changed(previous: Artifacts | None, plan: BuildPlan, inputs: Inputs) -> tuple[str, ...]:
    if previous is None:
        return ("there are no earlier artifacts",)
    manifest = previous.manifest
    if manifest.input_key == plan.input_key(inputs.components):
        if manifest.substitutions != inputs.substitutions:
            return ("the substitutions changed",)
        return tuple(f"{path} was damaged" for path in previous.damaged())
    old = {component.title: component.digest for component in manifest.inputs}
    new = {component.title: component.digest for component in inputs.components}
    changes = [
        f"{title} {'was added' if title not in old else 'changed' if title in new else 'was removed'}"
        for title in sorted(old | new)
        if old.get(title) != new.get(title)
    ]
    flags = [flag.text for flag in plan.flags]
    changes += [f"the flag {flag} was added" for flag in flags if flag not in manifest.flags]
    changes += [f"the flag {flag} was removed" for flag in manifest.flags if flag not in flags]
    return tuple(changes) or ("the profile, or a file that it names, changed",)
