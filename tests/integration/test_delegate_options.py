"""The built-in files' option fields, on miniatures whose structs are laid out as TFLite's are."""

import numpy as np
import pytest
from support.smoke_miniatures import c_api_miniature, identity_model

from tflite_forge.device.select import open_device
from tflite_forge.run.drivers.products import open_driver
from tflite_forge.run.foreign import open_library
from tflite_forge.run.setups import Setup, Workload

# Each says what it was given, and then refuses to be created.
DELEGATES = r"""
typedef struct { int loss, preference, first, second, third; long long flags; } Gpu;
typedef struct { int preference; char *name, *cache, *token; int no_cpu, fp16, parts; } Nnapi;
typedef struct { int threads; BEFORE_FLAGS unsigned flags; void *cache; char rest[16]; } Xnnpack;
const char *TfLiteVersion(void) { return "2.14.1"; }
Gpu TfLiteGpuDelegateOptionsV2Default(void) { return (Gpu){-1, 7, 9}; }
Nnapi TfLiteNnapiDelegateOptionsDefault(void) { return (Nnapi){.no_cpu = 7, .parts = 9}; }
Xnnpack TfLiteXNNPackDelegateOptionsDefault(void) { return (Xnnpack){.flags = 8}; }
#define SAY(...) return printf("<%d %d %d>\n", __VA_ARGS__), fflush(stdout), (void *)0
void *TfLiteGpuDelegateV2Create(Gpu *it) { SAY(it->loss, it->preference, it->first); }
void *TfLiteNnapiDelegateCreate(Nnapi *it) { SAY(it->no_cpu, it->fp16, it->parts); }
void *TfLiteXNNPackDelegateCreate(Xnnpack *it) { SAY(it->threads, it->flags, !!it->cache); }
void TfLiteGpuDelegateV2Delete(void) {}
void TfLiteNnapiDelegateDelete(void) {}
void TfLiteXNNPackDelegateDelete(void) {}
"""
GIVEN = {
    ("gpu", "fp32"): "<0 7 1>",
    ("gpu", "fp16"): "<1 7 2>",
    ("nnapi", "fp32"): "<7 0 9>",
    ("nnapi", "fp16"): "<7 1 9>",
    ("xnnpack", "fp32"): "<3 11 0>",
    ("xnnpack", "fp16"): "<3 15 0>",
}


@pytest.mark.parametrize(("arch", "before_flags"), [("armv7", ""), ("aarch64", "int newer;")])
def test_each_field_lands_in_its_place(shared_forge, tmp_path, arch, before_flags):
    path = c_api_miniature(tmp_path, "", DELEGATES.replace("BEFORE_FLAGS", before_flags), arch)
    binaries = open_library(shared_forge, path, "rpi3")
    workload = Workload(identity_model(tmp_path), [[np.zeros(4, np.int32)]])
    with open_device(shared_forge, "", binaries.platform) as device:
        driver = open_driver(binaries.install(device), "tflite-c")
        logs = {key: driver.run(Setup("", *key, threads=3), workload).log for key in GIVEN}
    assert {key: log.strip() for key, log in logs.items()} == GIVEN
