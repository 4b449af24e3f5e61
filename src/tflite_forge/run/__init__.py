"""Runs a model through any product on any device, and returns the result.

    binaries = Binaries.of_build(artifacts, forge.catalog)
    with open_device(forge, spec, binaries.platform) as device:
        driver = open_driver(binaries.install(device), "tflite-c")
        run = driver.run(Setup(threads=2), Workload(model, [inputs]))

This package does not decide whether a check passes. If a product crashes or refuses the model, the
run has a `failure`; only a fault of the device raises an error. `drivers/products.py` lists the
products that can be run.
"""
