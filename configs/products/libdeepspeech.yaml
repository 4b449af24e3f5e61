format: 1
description: Mozilla's speech-to-text library
label: //native_client:libdeepspeech.so
role: speech
families: [deepspeech]
headers: [native_client/deepspeech.h]
flat_headers: true
exports: [DS_CreateModel, DS_CreateStream, DS_FreeModel, DS_SpeechToText, DS_Version]
needs: [forge_runner]
