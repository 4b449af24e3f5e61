format: 1
description: What the Hexagon delegate loads to reach Qualcomm's libhexagon_nn_skel libraries
label: //{lite}/delegates/hexagon/hexagon_nn:libhexagon_interface.so
label_before:
  "2.3": //{lite}/experimental/delegates/hexagon/hexagon_nn:libhexagon_interface.so
exports: [hexagon_nn_execute_new, hexagon_nn_init, hexagon_nn_prepare]
