format: 1
description: TensorFlow's own operators. forge only recognises it; build its library as your own product
systems: [linux, android]
signs:
  in_binary: [TfLiteFlexDelegate]
  # From "Created TensorFlow Lite delegate for select TF ops".
  log_names: [select]
