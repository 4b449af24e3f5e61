format: 1
description: Installing and importing TFLite in Python
signatures:
  no-wheel:
    text:
      - 'No matching distribution found for '
      - 'Could not find a version that satisfies the requirement '
      - 'Unable to find installation candidates for '
      - requires a different Python
      - Could not find a version that satisfies the requirement
      - No matching distribution found for
      - Could not find suitable distribution for
      - No local packages or working download links found for
      - Could not find any downloads that satisfy the requirement
      - No distributions at all found for
    pattern: (?:found for|requirement|candidates for|Package|Requirement\.parse\() ?'?(?P<package>[\w.-]+)
    cause: The index has no such release of {package} for this Python, system and CPU.
    fix: >-
      Compare `pip debug --verbose` with the tags of its files. tflite-runtime ends at Python 3.11
      and Linux; ai-edge-litert follows it. deepspeech ends at Python 3.9, and its wheels for
      64-bit ARM come with its releases. Or build a wheel for this machine.
  wheel-tags:
    text:
      - have a source distribution or wheel for the current platform
      - has no wheels with a matching
      - is not supported on this platform
      - is not a supported wheel
    cause: The wheel is for another Python version, CPU or glibc than this machine's.
    fix: Take one whose tags `pip debug --verbose` lists. A 64-bit kernel may run a 32-bit Python.
  externally-managed:
    text: externally-managed-environment
    cause: This system does not let pip install into the system Python.
    fix: Install into a virtual environment, made with `python3 -m venv --system-site-packages`.
  dependency-conflict:
    text:
      - ResolutionImpossible
      - have conflicting dependencies
      - version solving failed
      - resolution-too-deep
      - ResolutionTooDeep
      - UnsatisfiableError
      - pkg_resources.ContextualVersionConflict
      - pkg_resources.VersionConflict
    cause: The packages that were asked for need conflicting versions.
    fix: Loosen or drop one of the pins that the log lists, or use two environments.
  apt-python-version:
    text:
      - 'Depends: python3 (<'
      - ': python3 (< '
    cause: The package was built for an older Python than this system's.
    fix: Use that Python in a virtual environment or a container, or a wheel for this one.
  numpy-abi:
    text: [compiled using NumPy 1.x cannot be run in, _ARRAY_API not found, "numpy.dtype size changed"]
    cause: A module was built for NumPy 1, and runs with NumPy 2.
    fix: Run `pip install "numpy<2"`, or use a runtime that was built for NumPy 2.
  numpy-too-old:
    text:
      - module compiled against API version
      - module compiled against ABI version
      - numpy.ndarray size changed
      - numpy.ufunc size changed
    cause: A module was built for another NumPy than the installed one.
    fix: Upgrade NumPy if the first number in the line is the higher, otherwise downgrade it.
  numpy-alias:
    text: ["module 'numpy' has no attribute ", "was removed in the NumPy 2.0 release"]
    cause: The code uses a name that this NumPy has removed.
    fix: Upgrade the package in the traceback's last frame, or install a NumPy as old as it.
  two-runtimes:
    text: " is already registered!"
    pattern: 'generic_type: type "'
    cause: Two packages in one process hold the TFLite interpreter, such as tensorflow and tflite_runtime.
    fix: Import only one of them, also through other libraries.
  protobuf-version:
    text: [Descriptors cannot not be created directly, Descriptors cannot be created directly, "from 'google.protobuf", "Protobuf Gencode/Runtime", "object has no attribute 'GetPrototype'"]
    cause: The installed protobuf does not fit the code that was generated for a package.
    fix: Install the protobuf that the package asks for; code from before 2022 needs 3.20.
  flatbuffers-python:
    text: ["EndVector() ", "module 'flatbuffers' has no attribute"]
    pattern: 'Error: |export failure'
    cause: The flatbuffers package is not of the version that the calling code was made for.
    fix: Upgrade both, or install flatbuffers 1.12 for code from before 2021.
  tensorflow-api:
    text: ["module 'tensorflow", "No module named 'tensorflow.", "from 'tensorflow"]
    pattern: has no attribute|cannot import name|No module named 'tensorflow\.(?:contrib|compat|examples|keras|tools|models|tsl|lite'|python\.(?:keras|training|eager|types))
    cause: This TensorFlow lacks a name that the code uses; it is another version, or is half installed.
    fix: Use the TensorFlow that the code was written for. The interpreter is now in ai_edge_litert.
    survivable: true
  extension-missing:
    text:
      - _interpreter_wrapper
      - _pywrap_
      - _edgetpu_cpp_wrapper
    pattern: "No module named|cannot import name"
    cause: The package has no extension module that this Python can load; it is for another version or CPU.
    fix: Install the wheel for this interpreter with its own pip, and do not rename or copy one.
    symptom: true
  python-too-new:
    text:
      - No module named 'imp'
      - has no attribute 'ImpImporter'
      - module 'collections' has no attribute
      - ''' from ''collections'''
      - has no attribute 'getargspec'
      - has no attribute 'SafeConfigParser'
      - mutable default <class
      - Cannot install on Python version
      - longintrepr.h
      - No module named 'distutils'
      - No module named 'audioop'
      - No module named 'aifc'
      - No module named 'cgi'
    cause: The package is older than this Python, and uses something that has been removed.
    fix: Upgrade the package in the traceback's last frame, or use a Python as old as it; tflite-model-maker needs 3.9.
  module-missing:
    text: "No module named "
    pattern: "No module named '?(?P<module>[\\w.]+)"
    cause: The Python that runs this, or the bundle that it was frozen into, has no {module}.
    fix: Install it with that same interpreter, as `python -m pip install`; sudo and services use another. PyInstaller needs --hidden-import for a late import.
    general: true
    survivable: true
  converter-operator:
    text:
      - neither a custom op nor a flex op
      - Some ops are not supported by the native TFLite runtime
      - are not supported by the standard TensorFlow Lite runtime
      - requires element_shape to be static
      - Some of the operators in the model are not supported
      - Some ops in the model are custom ops
      - failed to legalize operation 'tf.
      - TensorFlow Lite currently doesn't support control flow ops
      - ERROR_NEEDS_FLEX_OPS
      - ERROR_NEEDS_CUSTOM_OPS
      - Lowering tensor list ops is failed
    cause: The model has TensorFlow operators for which TFLite has no built-in one.
    fix: Rewrite those layers, or convert with SELECT_TF_OPS and link the Flex delegate.
  apt-package:
    text:
      - 'Unable to locate package '
      - has no installation candidate
      - is not available, but is referred to by another
    cause: None of this system's apt sources has that package for its release and CPU.
    fix: Run `apt update` after adding its source, or install the wheel with pip.
  wheel-damaged:
    text:
      - 'BadZipFile: '
      - ''' located at '
      - DO NOT MATCH THE HASHES
      - is not a valid wheel filename
    pattern: BadZip|is invalid|HASHES|filename
    unless_above: metadata\.py|tflite['\"]|keras|npyio|ultralytics
    cause: The wheel is cut short, renamed, or a web page that was saved under its name.
    fix: Download it again from its direct address, and keep its name.
  wrapper-mismatch:
    text:
      - 'CreateWrapperFromFile(): incompatible function arguments'
      - 'CreateWrapperFromBuffer(): incompatible function arguments'
      - Wrong number or type of arguments for overloaded function 'InterpreterWrapper
      - has no attribute 'InterpreterWrapper_
    cause: 'The interpreter''s Python code and its extension module do not agree: they are of two versions, or the path is not a str.'
    fix: Give the path as a str, and check that the file is a whole model. Otherwise uninstall every TFLite package, and install one.
  runtime-too-old:
    text:
      - unexpected keyword argument 'num_threads'
      - unexpected keyword argument 'experimental_
      - object has no attribute 'get_signature_
    pattern: num_threads|get_signature_|experimental_(?:delegates|op_resolver|preserve|default_delegate|disable_delegate)
    cause: This TFLite package is older than the code that calls it.
    fix: Upgrade it, and check that no older one comes first on the path.
  converter-keras:
    text:
      - object has no attribute '_get_save_spec'
      - missing attribute 'value'
      - Failed to infer result type(s)
    cause: This TensorFlow's converter cannot take a Keras 3 model.
    fix: Upgrade TensorFlow, or export a SavedModel with model.export and convert that.
  numpy-broken:
    text:
      - numpy.core.multiarray failed to import
      - numpy.core._multiarray_umath failed to import
    cause: The installed NumPy is not one that the module was built for.
    fix: Install NumPy 1.26 for a runtime from before 2024, otherwise the newest.
    symptom: true
  interpreter-import:
    text:
      - has no attribute 'Interpreter'
      - has no attribute 'load_delegate'
      - cannot import name 'Interpreter'
      - cannot import name 'load_delegate'
      - has no attribute 'interpreter'
      - cannot import name 'interpreter'
      - '''tflite_runtime'' has no attribute'
      - '''tflite_runtime.interpreter'' has no attribute'
      - '''tflite'' has no attribute'
    cause: The interpreter is imported from a module that does not have it.
    fix: Use tf.lite.Interpreter, or import it from ai_edge_litert.interpreter or tflite_runtime.interpreter. The package tflite only parses models.
  import-name:
    text: 'cannot import name '
    pattern: cannot import name '?(?P<name>\w+)
    cause: The installed package has no {name}, so it is of another version than the code expects.
    fix: Install the version that the code was written for, and check that no file of yours has its name.
    general: true
    survivable: true
  python-name:
    text: "NameError: name '"
    pattern: name '(?P<name>\w+)' is not defined
    cause: The script uses {name}, which it has not defined or imported.
    fix: Import it, and look for an import that failed and was caught.
    general: true
    survivable: true
  detection-output-order:
    text:
      - object of type 'numpy.float32' has no len()
      - '''numpy.float32'' object is not iterable'
      - only size-1 arrays can be converted to Python scalars
      - only length-1 arrays can be converted to Python scalars
      - invalid index to scalar variable
    unless_above: \A(?=[\s\S]*File ")(?![\s\S]*(?:score|count|class|box|output))
    cause: An output has another shape than the script expects. A detector from TensorFlow 2 orders its outputs differently.
    fix: Take the order from get_output_details(); it is usually scores, boxes, count, classes.
  interpreter-pickled:
    text: 'pickle '
    pattern: (?:cannot|can't) pickle .*(?:InterpreterWrapper|SwigPyObject)
    cause: An interpreter cannot be copied to another process.
    fix: Pass the path of the model, and make an interpreter in each process.
  wheel-tool:
    text: invalid command 'bdist_wheel'
    cause: The Python that builds the package lacks the wheel module.
    fix: Run `python -m pip install wheel`.
  not-an-application:
    text:
      - Did not find any scripts
      - No apps associated with package
    cause: pipx and pipsi install applications, and this package is a library.
    fix: Install it with pip, into a virtual environment.
  apt-source:
    text:
      - 'NO_PUBKEY '
      - does not have a Release file
      - 'EXPKEYSIG '
    cause: One of apt's sources is gone, or its key is missing or expired.
    fix: Renew or remove that source, or install the wheel with pip.
    environment: true
  python-too-old:
    text:
      - future feature annotations is not defined
      - '''type'' object is not subscriptable'
      - 'unsupported operand type(s) for |: ''type'''
      - Non-ASCII character '\x
    cause: The code needs a newer Python than the one that runs it.
    fix: Run it with a current python3, or install an older release of the package.
  python-2-code:
    text:
      - Missing parentheses in call to 'print'
      - name 'xrange' is not defined
      - name 'unicode' is not defined
    cause: The script was written for Python 2.
    fix: Use a newer version of it, or run it with Python 2.
  python-given-binary:
    text: ['SyntaxError: Non-UTF-8 code starting with', source code cannot contain null bytes]
    cause: Python was given a file that is not UTF-8 text, such as a compiled program.
    fix: Run a program directly, without python before it. Save a script as UTF-8.
  python-syntax:
    text:
      - 'SyntaxError:'
      - 'IndentationError:'
      - 'TabError:'
    pattern: '^(?:Syntax|Indentation|Tab)Error: '
    above: File ".*", line \d+
    cause: Python cannot parse the line above. It has a mistake, is a shell command, or needs a newer Python.
    fix: Correct it, and check which Python runs it.
    general: true
    survivable: true
  interpreter-argument:
    text: '(): incompatible function arguments'
    pattern: '(?:SetTensor|GetTensor|ResizeInputTensor|Tensor\w*|tensor)\(\): '
    cause: A method of the interpreter got an argument of the wrong type, usually the details of a tensor in place of its index.
    fix: Pass details['index'], an int, and a NumPy array.
  interpreter-misused:
    text:
      - '''Interpreter'' object has no attribute ''predict'
      - '''Interpreter'' object is not callable'
      - '''bytes'' object has no attribute ''predict'
      - '''Interpreter'' object has no attribute ''summary'
      - '''Interpreter'' object has no attribute ''evaluate'
      - '''bytes'' object has no attribute ''save'
    cause: The code treats a TFLite model as a Keras one.
    fix: Use set_tensor, invoke and get_tensor, or get_signature_runner.
  keras-version:
    text:
      - is not available with Keras 3
      - Keras 3 only supports
      - is not supported in Keras 3
      - Your currently installed version of Keras is Keras 3
      - can only either be a keras Sequential or Functional model
      - Unrecognized keyword arguments passed to
      - 'Unrecognized keyword arguments: [''batch_shape'
      - No module named 'keras.
    cause: The code or the saved model is for another major version of Keras.
    fix: Install tf_keras and set TF_USE_LEGACY_KERAS=1, or use the TensorFlow that it was made with.
  portaudio-missing:
    text:
      - PortAudio library not found
      - sndfile library not found
    cause: A Python package for sound, which tflite-support imports, lacks its system library.
    fix: Install libportaudio2 or libsndfile1.
  package-metadata:
    text:
      - 'Invalid version: '''
      - 'has invalid metadata:'
      - must be a dictionary whose values are strings
      - use_2to3 is invalid
      - The 'sklearn' PyPI package is deprecated
      - No module named 'pkg_resources'
      - has no attribute 'cython_sources'
    pattern: ^(?!.*Invalid version)|InvalidVersion
    cause: The package is too old for this pip or setuptools.
    fix: Use a newer release of it, or an environment with pip and setuptools as old as it.
  apt-unmet:
    text:
      - but it is not installable
      - but it is not going to be installed
    cause: The package needs others that this system's release does not offer in those versions.
    fix: Use the package for this release, or install the wheel with pip.
    general: true
  conda-package:
    text:
      - 'PackagesNotFoundError:'
      - ResolvePackageNotFound
    cause: None of conda's channels has that package for this platform.
    fix: Install it with pip inside the environment.
  module-attribute:
    text:
      - 'AttributeError: module '''
      - 'AttributeError: partially initialized module '''
    pattern: module '(?P<module>[\w.]+)' has no attribute '(?P<name>\w+)
    cause: The installed {module} has no {name}, so it is of another version than the code expects.
    fix: Install the version that the code was written for, and check that no file of yours has its name.
    general: true
    survivable: true
  python-call:
    text:
      - got an unexpected keyword argument
      - required positional argument
      - 'positional arguments but '
      - 'positional argument but '
    pattern: 'TypeError: '
    cause: A call does not fit the function, usually because its package is of another version than the code expects.
    fix: Compare the call with the installed version, or install the one that the code was written for.
    general: true
    survivable: true
  python-bytes:
    text: a bytes-like object is required, not 'str'
    cause: The code passes text where Python 3 wants bytes, as scripts for Python 2 often do.
    fix: Use a newer version of the script, or encode the text. Read a model's file with "rb".
    general: true
  python-2-attribute:
    text: "'module' object has no attribute '"
    pattern: "has no attribute '(?P<name>\\w+)"
    cause: A module has no {name}, so it is of another version than the code expects.
    fix: Install the versions that the code was written for, and check that no file of yours has a module's name.
    general: true
    survivable: true
