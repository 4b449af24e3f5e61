"""Every published model of three wheels, through inspect, smoke and parity on real builds."""

import pytest
from support.builds import built
from support.wheels import CUSTOM_OPERATORS, NEEDED_SHAPES, trained_models

from tflite_forge.base.errors import InputError
from tflite_forge.models.cases.case import CaseSettings
from tflite_forge.models.format.reader import read_model
from tflite_forge.models.inspect.run import inspect_model
from tflite_forge.verify.parity.report import ParityRequest
from tflite_forge.verify.parity.run import run_parity
from tflite_forge.verify.setups import Choices
from tflite_forge.verify.smoke import SmokeRequest, smoke_artifacts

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
        smoke_artifacts(
            forge, build, "", SmokeRequest(path, wrong_weights=it, settings=CaseSettings(shapes))
        )
        for it in (False, True)
    )
    settings = CaseSettings(shapes, samples=samples)
    request = ParityRequest(
        read_model(path), None, Choices(threads=(3,)), runs=1, settings=settings
    )
    return (
        {check.state for check in sound.checks},
        {trial.state for trial in run_parity(forge, [build], request).trials},
        {check.state for check in faulty.checks if not check.name.endswith("same answer")},
    )


def test_every_supported_model_passes_on_host_and_none_with_wrong_weights(shared_forge):
    names = [name for name in trained_models() if name not in CUSTOM_OPERATORS]
    found = {name: verdicts(shared_forge, built("host"), name, samples=1) for name in names}
    assert len(found) == 23
    assert found == dict.fromkeys(names, ({"passed"}, {"passed"}, {"failed"}))


@pytest.mark.parametrize("name", SMALL)
def test_on_armv7(shared_forge, name):
    found = verdicts(shared_forge, built("rpi3-ruy"), name, samples=3)
    assert found == ({"passed"}, {"passed"}, {"failed"})


@pytest.mark.parametrize("profile", ["host", "rpi3-ruy"])
def test_inspect_objects_only_to_custom_operators(profile):
    for name, path in trained_models().items():
        found = inspect_model(read_model(path), builds=[built(profile)])
        lacking = {operator for it in found.builds for operator in it.missing}
        assert CUSTOM_OPERATORS[name] in lacking if name in CUSTOM_OPERATORS else not lacking, name


@pytest.mark.parametrize(
    ("name", "cause"), [*CUSTOM_OPERATORS.items(), *dict.fromkeys(NEEDED_SHAPES, "--shape").items()]
)
def test_the_others_are_refused_with_their_true_cause(shared_forge, name, cause):
    path, build = trained_models()[name], built("host")
    with pytest.raises(InputError, match=cause):
        smoke_artifacts(shared_forge, build, "", SmokeRequest(path))
    with pytest.raises(InputError, match=cause):
        run_parity(shared_forge, [build], ParityRequest(read_model(path)))
