format: 1
description: DeepSpeech and Coqui STT at run time, with their scorers
signatures:
  speech-model-version:
    text:
      - is incompatible with minimum version supported by this client
      - Unable to fetch graph version
      - 'Unable to fetch metadata: '
      - Unable to read model file version
      - Unable to read model sample rate
      - Incompatible model.
      - failed with error code 8195
      - Could not infer input shape from model file
      - Could not infer context window size from model file
      - Some target nodes not found
      - specified in either feed_devices or fetch_devices was not found
      - Assertion `rv >= 0' failed
      # These two come here only below the library's banner; see flex-kernel.
      - Op type not registered
      - No OpKernel was registered to support
    cause: The speech model was exported for another release, or for another runtime, than the library's.
    fix: Use the model and the library of one release, and a .tflite model only with the TFLite build.
  speech-runtime:
    text: " as binary proto"
    pattern: "Can't parse"
    cause: This library is the full-TensorFlow build, and the file is not a graph that it reads.
    fix: >-
      For a .tflite model, use the library's TFLite build, as in the package deepspeech-tflite.
      DeepSpeech 0.1 reads only .pb files. Otherwise download the model again.
  speech-model-damaged:
    text: Corrupted memmapped model file
    cause: The .pbmm file is cut short, is a Git LFS pointer, or is another kind of file under that name.
    fix: Download it again and compare its size. Make one from a .pb with convert_graphdef_memmapped_format.
  speech-model-not-loaded:
    text: Session was not created with a graph
    cause: The model never loaded, and the library ran without it. Its path is wrong, or it is of another release.
    fix: Give the model's file, not its folder, and take it from the library's own release.
    symptom: true
  speech-model-failed:
    text: [CreateModel failed, Could not create model, Error at InterpreterBuilder for model]
    cause: The speech library could not load the model. The line alone does not say why.
    fix: Look above for the library's own message, and check the model's path and release.
    general: true
    symptom: true
  speech-scorer:
    text:
      - file version mismatch
      - threw FormatLoadException
      - first non-empty line was
      - Can't parse scorer file
      - Can't parse trie file
      - Could not recognize language model header in scorer
      - Reached end of scorer file before loading
      - Invalid magic in trie header
      - Scorer file version does not match
    pattern: '^(?!.*(?:ReadARPACounts|CheckCounts))|first non-empty line'
    cause: The scorer or language model is not in the format of this release, is cut short, or is another file.
    fix: Use the whole scorer of the same release, and check the order of the arguments.
  speech-scorer-unusable:
    text:
      - Invalid scorer file
      - Could not read scorer file
      - Scorer initialization failed
      - Could not enable external scorer
      - Cannot find the scorer file
      - Can't open binary LM file
      - EnableExternalScorer failed
    cause: The scorer did not load. Its path is wrong, or the file is cut short, a Git LFS pointer or of another release.
    fix: Check its path and size, and give the .scorer file of the same release, not lm.binary.
    symptom: true
  speech-scorer-off:
    text: External scorer is not enabled
    cause: Hot words and the scorer's weights were set on a model that has no scorer.
    fix: Call enableExternalScorer first, or pass --scorer.
  speech-alphabet:
    text:
      - Alphabet size does not match loaded model
      - Mismatching alphabet size in trie file
      - Invalid alphabet embedded in model
    cause: The alphabet is not the one that the model was trained with, or another file or none was read in its place.
    fix: Check its path, and the order of the arguments against --help; that order differs between releases.
  speech-label:
    text: ['Invalid label ', 'Invalid string ']
    pattern: '^Invalid (?:label|string) \S{1,8}\s*$'
    cause: A character is not in the alphabet, or the alphabet's file could not be read.
    fix: Check the alphabet's path, and that it holds every character of the vocabulary, in the same case.
  speech-alphabet-missing:
    text: [not using bytes output mode, No --alphabet file specified]
    cause: generate_scorer_package was given no alphabet.
    fix: Pass --alphabet, or in later releases of Coqui STT --checkpoint with a folder that holds alphabet.txt.
  speech-api:
    text:
      - CreateModel()
      - EnableDecoderWithLM()
      - SpeechToText()
      - FeedAudioContent()
      - SetupStream()
      - Required argument 'a
      - Illegal number of arguments for
      - "'Model' object has no attribute '"
      - "'Stream' object has no attribute '"
      - ' is not a function'
      - "function 'new_Model'"
      - 'ambiguous option: --lm could match'
    pattern: >-
      TypeError: (?:\w+\(\) (?:takes|missing)|Required argument 'a[A-Z])|arguments for (?:_wrap_|overloaded)|ambiguous option|(?:attribute '|\.)(?:enableDecoderWithLM|enableExternalScorer|(?:setup|create|finish)Stream|feedAudioContent|intermediateDecode|sampleRate|setBeamWidth|setScorerAlphaBeta|addHotWord|sttWithMetadata)
    cause: The code or the command was written for another release of DeepSpeech, whose API changed with each up to 0.7.
    fix: Install the release that it was written for, or follow the client of the installed one. From 0.7 on, Model takes only a path.
  speech-argument:
    text: "TypeError: in method '"
    pattern: "in method '(?P<method>\\w+)', argument (?P<number>\\d+) of type '(?P<type>[^']+)'"
    cause: Argument {number} of {method} is not the {type} that the binding takes.
    fix: Give paths as str, not as Path or bytes, and check the order of the arguments for this release.
    general: true
  speech-stream-finished:
    text: Stream object is not valid
    cause: The stream was used after finishStream or freeStream had ended it.
    fix: Call createStream for each utterance, and intermediateDecode for partial results.
  kenlm-discounts:
    text: [BadDiscountException, Could not calculate Kneser-Ney discounts]
    cause: The text is too small or too repetitive for KenLM to estimate its discounts.
    fix: Pass --discount_fallback to lmplz or generate_lm.py, or use more text or a lower order.
  kenlm-file:
    text: No such file or directory while opening
    pattern: 'while opening (?P<file>[^\s)]+)'
    cause: KenLM cannot open {file}, which is not there.
    fix: Check the path of the language model or its text, and the order of the arguments.
  kenlm-format:
    text: "an instance of 'lm::FormatLoadException'"
    cause: KenLM cannot read the language model. It is of another release, cut short, a Git LFS pointer or another file.
    fix: Check its size and the order of the arguments, and take it from the program's own release.
    symptom: true
  kenlm-order:
    text: but KenLM was compiled to support up to
    cause: The language model has a higher order than this build of KenLM takes.
    fix: Make the model with a lower order, or rebuild with a larger KENLM_MAX_ORDER.
  tensorflow-without-lite:
    text: Couldn't access TFLite API in TensorFlow package
    cause: This TensorFlow has no TFLite converter, as in NVIDIA's images of TensorFlow 1.
    fix: Keep the checkpoint, and export it outside that image, with coqui_stt_training from pip.
