format: 1
description: The C API as an iOS framework
label: //{lite}/ios:TensorFlowLiteC_framework
file: TensorFlowLiteC_framework.zip
