format: 1
description: The Core ML delegate as an iOS framework
label: //{lite}/ios:TensorFlowLiteCCoreML_framework
file: TensorFlowLiteCCoreML_framework.zip
