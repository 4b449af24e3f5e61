load("//forge:settings.bzl", "SETTINGS")
load(":merge.bzl", "merged_binaries")

merged_binaries(
    name = "merged",
    binaries = SETTINGS["merged"]["binaries"],
    left_out = SETTINGS["merged"]["left_out"],
    shared_macros = SETTINGS["merged"]["shared_macros"],
    units = SETTINGS["merged"]["units"],
)
