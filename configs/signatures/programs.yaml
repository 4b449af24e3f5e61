format: 1
description: The program around the interpreter, in Python, Java, Dart or JavaScript
signatures:
  output-count:
    text:
      - 'IndexError: list index out of range'
      - 'IndexError: tuple index out of range'
      - values to unpack (expected
      - 'KeyError: ''output_'
      - "or a number, not 'list'"
    above: output_details|output_tensor|get_objects|\['outputs'\]
    cause: The model has other outputs than the script reads. A YOLO model has one, and an SSD four.
    fix: Use a script for this kind of model; `inspect` shows its outputs.
    survivable: true
  label-index:
    text:
      - 'IndexError: list index out of range'
      - 'KeyError: '
    above: (?i)(?:label|class_?name|categor)\w*\[.*(?:\n[ ~^]+)?\Z
    unless_above: _str_to_label
    cause: The labels file has no line for a class that the model gave. It is empty or another model's, or the wrong output is read.
    fix: Use the model's own labels, and check the order of its outputs.
    survivable: true
  app-index:
    text:
      - IndexOutOfBoundsException
      - RangeError (index)
      - RangeError (length)
      - is out of bounds for axis
      - 'Fatal error: Index out of range'
      - IndexOutOfRangeException
      - too many indices for array
    unless_above: org\.gradle|What went wrong|com\.google\.devtools
    cause: The program reads or writes beyond one of its arrays. Usually it was written for a model with other outputs or labels.
    fix: Compare its sizes, the order of the outputs and the number of labels with what `inspect` shows.
    general: true
    survivable: true
  array-shape:
    text:
      - cannot reshape array of size
      - operands could not be broadcast together
    cause: The script's array has another size than it assumes, as when it was written for another model or image format.
    fix: Take the sizes from the model's input and output details, and check the image's channels.
    general: true
    survivable: true
  no-image:
    text:
      - '''NoneType'' object has no attribute ''copy'''
      - '''NoneType'' object has no attribute ''shape'''
      - '''NoneType'' object is not subscriptable'
    above: (?i)frame\d?\b|\b(?:image|img|im0?)\w*[.\[]
    cause: OpenCV returned no image, because the camera did not open or the file is not there.
    fix: Check the camera's cable and index, or the path. The Pi's camera needs picamera2 on a current system.
  no-image-opencv:
    text:
      - '!_src.empty() in function'
      - '!ssize.empty() in function'
      - can't open camera by index
      - Unable to read from webcam
      - '!image.empty() in function'
    cause: OpenCV returned no image, because the camera did not open or the file is not there.
    fix: Check the camera's cable and index, or the path. The Pi's camera needs picamera2 on a current system.
  no-display:
    text:
      - cannot open display
      - could not connect to display
      - cannot connect to X server
      - Can't initialize GTK backend
      - Rebuild the library with Windows, GTK+
    cause: The program opens a window, and has no display or an OpenCV without windows.
    fix: Run it on the desktop or with `ssh -X`, with opencv-python in place of the headless package, or remove imshow.
  script-arguments:
    text:
      - 'error: the following arguments are required'
      - 'error: unrecognized arguments:'
      - FATAL Flags parsing error
      - Please specify the name of your TF Lite input file with --graph
      - 'error: one of the arguments'
      - 'is a required flag'
      - 'error: too few arguments'
      - 'Unknown command line flag'
      - ': expected one argument'
      - ': invalid choice: '
    cause: The command line lacks an argument, or has one that this program does not know.
    fix: Compare it with the program's --help; its instructions may be for another release.
  native-module-missing:
    text:
      - doesn't seem to be linked
      - could not be found. Verify that a module by this name is registered
      - Cannot find native module '
      - null is not an object (evaluating 'Tflite
      - Cannot read property 'loadModel' of null
    cause: The package's native side is not in the running app, as in Expo Go.
    fix: Run `pod install` and rebuild the app; with Expo, use a development build.
  metro-asset:
    text:
      - '.tflite: Unexpected character'
      - .tflite(.
      - Unable to resolve module
      - Unable to resolve "
    pattern: \.tflite
    cause: Metro does not treat .tflite files as assets, or the path is wrong.
    fix: Add 'tflite' to resolver.assetExts in metro.config.js, and restart it with a clean cache.
  wasm-missing:
    text:
      - (reading '_malloc')
      - _ModuleFactory
      - expected magic word 00 61 73 6d
    pattern: _malloc|is not a function|magic word|not defined
    cause: The page could not load TFLite's WebAssembly files.
    fix: Serve them, and give their folder to setWasmPath before loading a model.
  wasm-memory:
    text:
      - memory access out of bounds
      - Cannot enlarge memory arrays
    cause: The WebAssembly module went beyond its memory, usually because its heap or stack is too small for the model.
    fix: Link with -sALLOW_MEMORY_GROWTH and a larger -sSTACK_SIZE, and keep the model's buffer alive.
  program-missing:
    text: ['[WinError 2] ', '[Errno 2] No such file or directory', ' ENOENT']
    pattern: '^(?!.* ENOENT)|Error: spawn \S+ ENOENT'
    above: 'in _execute_child|raise child_exception|throw er;'
    cause: The script starts another program, such as sox, ffmpeg or KenLM's lmplz, and that is not installed or not at that path.
    fix: Find the call in the traceback, and install that program or correct its path.
  model-not-found:
    text: 'IndexError: list index out of range'
    above: 'glob\.glob\(.*\)\[0\]\s*(?:\n[ ~^]+)?\Z'
    cause: The script looked in a folder for a file by its name or extension, and found none.
    fix: Give the folder that holds the files, in the format and of the release that the script expects.
  text-encoding:
    text: ['UnicodeDecodeError: ', 'UnicodeEncodeError: ']
    pattern: "'(?P<encoding>ascii|charmap|gbk|cp\\d+)' codec"
    cause: Python reads or writes text as {encoding}, which lacks one of its characters.
    fix: Use Python 3 with PYTHONUTF8=1 or a UTF-8 locale.
    general: true
    survivable: true
  bundle-data:
    text: 'FileNotFoundError: The path does not exist'
    cause: MediaPipe cannot find its graphs and models. A frozen app left them out, or their path has characters outside ASCII.
    fix: Give PyInstaller --collect-data mediapipe, and install under a plain path.
  graph-timestamp:
    text:
      - Packet timestamp mismatch
      - timestamp must be monotonically increasing
      - has a smaller timestamp than the processed
    cause: A frame reached MediaPipe with a timestamp no later than the last one's.
    fix: Give each frame a larger one, and each stream or thread its own graph.
  empty-frame:
    text: ROI width and height must be > 0
    cause: MediaPipe was given an image without pixels, as a video is before its first frame.
    fix: Wait until the frame has a width and a height.
  running-mode:
    text:
      - 'Task is not initialized with '
    cause: The call is for another running mode than the task was created with.
    fix: Match detect, detect_for_video or detect_async to running_mode.
  port-taken:
    text:
      - ddress already in use
      - port is already allocated
    cause: Another process, often an earlier copy of this one, listens on that port.
    fix: Stop it, or choose another port.
    environment: true
    survivable: true
  release-asset:
    text:
      - 'MalformedURLException: no protocol'
      - Expected URL scheme 'http' or 'https'
    cause: The model's name was read as an address. In a release build, React Native gives an asset's name in place of one.
    fix: Upgrade the plugin, or copy the model to a file and give its file:// address.
