format: 1
description: Android's Neural Networks API, which TFLite links into every Android build
systems: [android]
headers: ["{lite}/delegates/nnapi/nnapi_delegate_c_api.h"]
headers_since: "2.14"
