# Makes //forge a package, so that its generated settings.bzl can be loaded.
