format: 1
description: The language model library that libstt loads
label: //native_client:libkenlm.so
families: [stt]
