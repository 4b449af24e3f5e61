format: 1
description: TFLite's sample of an external delegate. It loads, and takes no node
label: //{lite}/delegates/utils/dummy_delegate:dummy_external_delegate.so
exports: [tflite_plugin_create_delegate, tflite_plugin_destroy_delegate]
