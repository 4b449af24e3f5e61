"""OLD IMPORT PATH."""

from tflite_forge.records.history import CheckResult as Answer
from tflite_forge.records.history import failures, withdrawals

__all__ = ["Answer", "failures", "withdrawals"]
