"""Turns the options for delegates, precisions and threads into the setups to run."""

from tflite_forge.base.errors import InputError
from tflite_forge.config.products import Role
from tflite_forge.request.checking import DelegateOptions, SetupOptions
from tflite_forge.run.binaries import ANY_PLUGIN, Binaries
from tflite_forge.run.drivers.products import DRIVERS
from tflite_forge.run.setups import BUILTIN, DEFAULT, Setup


def named_delegates(options: DelegateOptions) -> tuple[str, ...]:
    """The delegates that the user asked for. A plug-in is compared with the CPU kernels."""
    if not options.delegate_library:
        return options.delegates
    return tuple(dict.fromkeys([*(options.delegates or [BUILTIN]), ANY_PLUGIN]))


def setups_for(name: str, binaries: Binaries, role: Role, options: SetupOptions) -> list[Setup]:
    """Every combination to run on the product with this role. The default is every delegate."""
    for delegate in (named := named_delegates(options)):
        if reason := why_not_applicable(delegate, binaries, role):
            raise InputError(f"{name}: {reason}")
    usable = [it for it in binaries.built_with if not why_not_applicable(it, binaries, role)]
    chosen = named or tuple(dict.fromkeys((BUILTIN, *usable)))
    plugins = [it for it in chosen if it in binaries.delegates and binaries.delegate(it).use.plugin]
    if options.delegate_options and not plugins:
        raise InputError("--delegate-option needs a plug-in.", "Give --delegate-library.")
    setups = []
    for delegate in chosen:
        known = binaries.delegates.get(delegate)
        for precision in (options.precisions or known.use.precisions) if known else ("fp32",):
            setups += [Setup(name, delegate, precision, count) for count in options.threads]
    return setups


def why_not_applicable(name: str, binaries: Binaries, role: Role) -> str:
    """Why the product with this role cannot use the delegate. Empty if it can."""
    if name in (BUILTIN, DEFAULT):
        return ""
    delegate, driver = binaries.delegate(name), DRIVERS[role]
    if not driver.can_apply(delegate):
        return f"the {name} delegate's YAML file gives no way to apply it through {driver.title}."
    if delegate.use.plugin and not binaries.library_of(delegate):
        return (
            f"the {name} delegate's library is missing. "
            "Add it to the profile's products, or give --delegate-library."
        )
    if name not in binaries.built_with and not delegate.use.plugin:
        return (
            f"it was built without the {name} delegate. "
            "Add it to the profile's `delegates`, and build again."
        )
    return ""
