format: 1
description: BitBake's recipes and layers
signatures:
  bitbake-provider:
    text:
      - Nothing PROVIDES '
      - Nothing RPROVIDES '
    pattern: PROVIDES '(?P<recipe>[^']+)'
    cause: No layer offers {recipe} for this machine.
    fix: Add its layer with `bitbake-layers add-layer`, and check the recipe's name and COMPATIBLE_MACHINE.
  bitbake-release:
    text:
      - is not compatible with the core layer
      - using the old override syntax
      - Could not inherit file classes
      - No recipes available for
      - but this layer is not enabled in your
    cause: A layer is for another Yocto release, or needs a layer that is not there.
    fix: Check out every layer at the branch of one release, and add those that its README lists.
  bitbake-qa:
    text: 'QA Issue: '
    pattern: 'ERROR: '
    cause: The recipe's result fails one of BitBake's checks.
    fix: Correct the recipe as the line says; an unversioned .so needs SOLIBS and FILES_SOLIBSDEV.
    general: true
