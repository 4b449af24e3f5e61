format: 1
description: Coqui's speech-to-text library
label: //native_client:libstt.so
role: speech
families: [stt]
headers: [native_client/coqui-stt.h]
flat_headers: true
exports: [STT_CreateModel, STT_CreateStream, STT_FreeModel, STT_SpeechToText, STT_Version]
needs: [libkenlm, forge_runner]
