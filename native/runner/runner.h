/* Declarations shared by the files of forge_runner. The runner declares the library functions that
 * it calls, so it compiles without any TensorFlow or DeepSpeech header. */
#ifndef FORGE_RUNNER_H_
#define FORGE_RUNNER_H_

#include <stddef.h>
#include <stdint.h>

/* The version of the command line and of the results file. */
#define FORMAT 1

/* The settings for one repetition of the whole job: load the model, run it, free it. */
typedef struct {
  int threads;
  /* What the callee-saved vector registers hold on entry, unless `keeps_registers`. */
  uint32_t pattern;
  int keeps_registers;
  /* For speech: the samples fed at a time, or 0 for all at once. */
  unsigned chunk;
} Condition;

/* main.c: the command line is a subcommand and pairs of `--name value`. */
int forge_main(int argc, char** argv);
const char* nth_option(const char* name, int index);
const char* option(const char* name, const char* fallback);
const char* required_option(const char* name);
void* open_library(const char* path);
void* find_symbol(void* library, const char* name);
void* read_file(const char* path, size_t* size);

/* results.c: lines of text, some followed by raw bytes. They go to a file of their own, so that
 * the library's log cannot mix with them. */
void open_results(const char* path);
void report(const char* format, ...) __attribute__((format(printf, 1, 2)));
void report_bytes(const void* data, size_t size);
void report_text(const char* key, const char* text);
void fail(const char* stage, const char* format, ...)
    __attribute__((format(printf, 2, 3), noreturn));

/* registers.c: calls a function of up to three pointers or integers under `condition`. */
intptr_t call_library(const Condition* condition, void* function, const void* first,
                      const void* second, uintptr_t third);

/* delegates.c */
void* create_delegate(void* library, const Condition* condition);
void report_delegation(void);
void report_default_delegation(void* library, void* interpreter, int model_nodes);
void delete_delegate(void* delegate);

/* memory.c: these do nothing without --memory. */
void record_memory(void);
void share_memory(void);

void run_tflite(void* library, const Condition* condition);
void run_speech(void* library, const Condition* condition);

#endif
