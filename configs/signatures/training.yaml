format: 1
description: Checkpoints and data, when a speech model is trained or exported
signatures:
  checkpoint-mismatch:
    text: [not found in checkpoint, Assign requires shapes of both tensors to match]
    cause: The checkpoint was written by other code or with other settings than this graph's.
    fix: Use the checkpoint's own release, --n_hidden and alphabet, or an empty checkpoint folder.
  checkpoint-shape:
    text: Cannot feed value of shape
    pattern: "for Tensor '[^']*/Initializer/"
    cause: A layer of the checkpoint has another size than this graph's. For layer_6 the alphabet differs, otherwise --n_hidden does.
    fix: Pass the alphabet and --n_hidden that it was trained with, or --bytes_output_mode if it used that.
  checkpoint-missing:
    text: [All initialization methods failed, "Can't load save_path when it is None", is not a valid checkpoint]
    cause: The checkpoint folder holds no checkpoint that could be loaded.
    fix: Give the folder with the file `checkpoint` or `best_dev_checkpoint`, and check the paths in that file.
  transcript-characters:
    text: [Your transcripts contain characters, Alphabet cannot encode transcript]
    cause: A transcript has a character that the alphabet lacks.
    fix: List them with check_characters, and clean the text or extend the alphabet. Save both as UTF-8 with LF and no BOM.
  transcript-label:
    text: 'KeyError: '
    above: '_str_to_label\[.*\Z'
    cause: A transcript has a character that the alphabet lacks.
    fix: Clean the text or extend the alphabet. Save both as UTF-8 with LF and no BOM.
  transcript-too-long:
    text: Not enough time for target transition sequence
    cause: A sample's audio is too short for its transcript.
    fix: Remove or correct that sample; each character needs at least 20 ms.
  training-columns:
    text: ["KeyError: 'wav_file", "KeyError: 'transcript'"]
    cause: A CSV file lacks one of the columns wav_filename, wav_filesize and transcript.
    fix: Make it with the corpus's importer in bin/, or give it that header.
