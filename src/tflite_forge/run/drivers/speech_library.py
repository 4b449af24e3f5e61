"""Drives libdeepspeech and libstt."""

from tflite_forge.config.products import Delegate
from tflite_forge.models.format.strings import tensor_bytes
from tflite_forge.run.drivers.runner import Call, Library
from tflite_forge.run.setups import MODEL, Setup, Workload

# The libraries take a delegate's name from these, but only on Android.
DELEGATE_VARIABLES = ("DS_TFLITE_DELEGATE", "STT_TFLITE_DELEGATE")


class SpeechLibrary(Library):
    """A speech library, which chooses its threads and precision itself."""

    title = "speech"
    product = "libdeepspeech"

    @classmethod
    def can_apply(cls, delegate: Delegate) -> bool:
        return delegate.use.speech

    def _upload(self, setup: Setup, workload: Workload) -> Call:
        self.device.put({MODEL: workload.model, "audio": tensor_bytes(workload.inputs[0])})
        arguments = ["speech", "--model", MODEL, "--audio", "audio"]
        if workload.scorer:
            self.device.put({"scorer": workload.scorer})
            arguments += ["--scorer", "scorer"]
        delegate = self._delegate(setup)
        return Call(arguments, dict.fromkeys(DELEGATE_VARIABLES, delegate.name) if delegate else {})
