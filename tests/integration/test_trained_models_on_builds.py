"""Every published model of three wheels, through inspect, smoke and parity on real builds."""

import pytest
from support.builds import built
from support.requests import inspection, parity_report, smoke_request
from support.wheels import CUSTOM_OPERATORS, NEEDED_SHAPES, trained_models

from tflite_forge.base.errors import InputError
from tflite_forge.verify.smoke.run import smoke_artifacts

pytestmark = pytest.mark.slow

# With state, with a dynamic shape, and three plain ones. All are quick in qemu.
SMALL = (
    "pymicro_wakeword/okay_nabu",
    "openwakeword/melspectrogram",
    "openwakeword/hey_mycroft_v0.1",
    "openwakeword/alexa_v0.1",
    "openwakeword/timer_v0.1",
)


def verdicts(forge, build, name, samples):
    """Of smoke, of parity, and of each product and delegate with wrong weights."""
    path, shapes = trained_models()[name], [NEEDED_SHAPES[name]] if name in NEEDED_SHAPES else []
    sound, faulty = (
        smoke_artifacts(forge, build, "", smoke_request(path, wrong_weights=it, shapes=shapes))
        for it in (False, True)
    )
    report = parity_report(forge, [build], path, shapes=shapes, samples=samples, threads=3, runs=1)
    return (
        {check.state for check in sound.checks},
        {trial.state for trial in report.trials},
        {check.state for check in faulty.checks if not check.name.endswith("same answer")},
    )


def test_every_supported_model_passes_on_host_and_none_with_wrong_weights(shared_forge):
    names = [name for name in trained_models() if name not in CUSTOM_OPERATORS]
    found = {name: verdicts(shared_forge, built("host"), name, samples=1) for name in names}
    assert len(found) == 25
    assert found == dict.fromkeys(names, ({"passed"}, {"passed"}, {"failed"}))


@pytest.mark.parametrize("name", SMALL)
def test_on_armv7(shared_forge, name):
    found = verdicts(shared_forge, built("rpi3-ruy"), name, samples=3)
    assert found == ({"passed"}, {"passed"}, {"failed"})


@pytest.mark.parametrize("profile", ["host", "rpi3-ruy"])
def test_inspect_objects_only_to_custom_operators(profile):
    for name, path in trained_models().items():
        found = inspection(path, builds=[built(profile)])
        lacking = {operator for it in found.builds for operator in it.missing}
        assert CUSTOM_OPERATORS[name] in lacking if name in CUSTOM_OPERATORS else not lacking, name


@pytest.mark.parametrize(
    ("name", "cause"), [*CUSTOM_OPERATORS.items(), *dict.fromkeys(NEEDED_SHAPES, "--shape").items()]
)
def test_the_others_are_refused_with_their_true_cause(shared_forge, name, cause):
    path, build = trained_models()[name], built("host")
    with pytest.raises(InputError, match=cause):
        smoke_artifacts(shared_forge, build, "", smoke_request(path))
    with pytest.raises(InputError, match=cause):
        parity_report(shared_forge, [build], path)
