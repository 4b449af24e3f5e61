format: 1
description: A wheel of the Python package tflite_runtime, and a second that lets it be imported as ai_edge_litert
label: //forge/python:module
role: wheel
modes: [lean]
