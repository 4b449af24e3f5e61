/* Transcribes audio through the C API of DeepSpeech (DS_) or Coqui STT (STT_). */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "runner.h"

static void* speech_symbol(void* library, const char* name) {
  char full[64];
  snprintf(full, sizeof full, "%s_%s", dlsym(library, "STT_CreateModel") ? "STT" : "DS", name);
  return find_symbol(library, full);
}

#define CALL(name, first, second, third) \
  call_library(condition, speech_symbol(library, name), first, second, third)

static char* stream_audio(void* library, const Condition* condition, void* model,
                          const short* samples, size_t count) {
  void* stream = NULL;
  int status = (int)CALL("CreateStream", model, &stream, 0);
  if (status) fail("invoke", "the library cannot open a stream (error 0x%x)", status);
  for (size_t at = 0; at < count; at += condition->chunk) {
    size_t left = count - at;
    CALL("FeedAudioContent", stream, samples + at,
         left < condition->chunk ? left : condition->chunk);
    /* Live captioning decodes after each chunk, which must not change the final text. */
    CALL("FreeString", (char*)CALL("IntermediateDecode", stream, NULL, 0), NULL, 0);
  }
  return (char*)CALL("FinishStream", stream, NULL, 0);
}

void run_speech(void* library, const Condition* condition) {
  size_t size;
  short* samples = read_file(required_option("--audio"), &size);
  size_t count = size / sizeof *samples;
  void* model = NULL;
  int status = (int)CALL("CreateModel", required_option("--model"), &model, 0);
  if (status) fail("prepare", "the library refuses the model (error 0x%x)", status);
  const char* scorer = option("--scorer", NULL);
  if (scorer && (status = (int)CALL("EnableExternalScorer", model, scorer, 0))) {
    fail("usage", "the library refuses the scorer (error 0x%x)", status);
  }
  char* text = condition->chunk ? stream_audio(library, condition, model, samples, count)
                                : (char*)CALL("SpeechToText", model, samples, count);
  if (!text) fail("invoke", "the library gave no transcript");
  report_text("transcript", text);
  CALL("FreeString", text, NULL, 0);
  CALL("FreeModel", model, NULL, 0);
  free(samples);
}
