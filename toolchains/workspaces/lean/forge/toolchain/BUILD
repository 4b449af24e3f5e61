load("//forge:settings.bzl", "SETTINGS")
load(":toolchain.bzl", "forge_toolchains")

forge_toolchains(
    name = "toolchain",
    compilers = SETTINGS["compilers"],
    stamp = "stamp.txt",
)
