from tflite_forge.cli.program import main

main()
