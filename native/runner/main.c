/* forge_runner: runs a model through a shared library and writes the results to a file. */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runner.h"

static const char USAGE[] =
    "usage: forge_runner tflite|speech --results FILE --library FILE --model FILE\n"
    "                    --condition THREADS,PATTERN|keep,CHUNK ...\n"
    "  tflite: [--input FILE:DIM,DIM ...] [--runs N]\n"
    "          [--steps N] (each file holds that many tensors; strings are in TFLite's layout)\n"
    "          [--delegate NAME] [--delegate-library FILE]\n"
    "          for a plug-in: [--delegate-option KEY=VALUE ...]\n"
    "          for any other: --delegate-create SYMBOL --delegate-delete SYMBOL\n"
    "            [--delegate-defaults SYMBOL] [--delegate-defaults-since VERSION]\n"
    "            [--delegate-field WORD,LATER_WORD,set|or,NUMBER|threads ...]\n"
    "          [--default-delegates NODES] (leaves them on; NODES are in the main graph)\n"
    "          [--seconds S] (runs at least so long) [--outputs none] [--memory FILE]\n"
    "  speech: --audio FILE (raw 16-bit mono samples) [--scorer FILE]\n";

static int word_count;
static char** words;

const char* nth_option(const char* name, int index) {
  for (int at = 2; at + 1 < word_count; at += 2) {
    if (strcmp(words[at], name) == 0 && index-- == 0) return words[at + 1];
  }
  return NULL;
}

const char* option(const char* name, const char* fallback) {
  const char* value = nth_option(name, 0);
  return value ? value : fallback;
}

const char* required_option(const char* name) {
  const char* value = nth_option(name, 0);
  if (!value) fail("usage", "%s is missing", name);
  return value;
}

void* open_library(const char* path) {
  void* library = dlopen(path, RTLD_NOW);
  if (!library) fail("load", "%s", dlerror());
  return library;
}

void* find_symbol(void* library, const char* name) {
  void* symbol = dlsym(library, name);
  if (!symbol) fail("load", "the library does not export %s", name);
  return symbol;
}

void* read_file(const char* path, size_t* size) {
  FILE* file = fopen(path, "rb");
  if (!file || fseek(file, 0, SEEK_END)) fail("device", "%s: %s", path, strerror(errno));
  *size = (size_t)ftell(file);
  rewind(file);
  void* data = malloc(*size + 1);
  if (!data || fread(data, 1, *size, file) != *size) fail("device", "cannot read %s", path);
  fclose(file);
  return data;
}

static Condition parse_condition(const char* text) {
  Condition condition;
  char pattern[9];
  if (sscanf(text, "%d,%8[0-9a-fkp],%u", &condition.threads, pattern, &condition.chunk) != 3) {
    fail("usage", "%s is not THREADS,PATTERN,CHUNK", text);
  }
  condition.keeps_registers = strcmp(pattern, "keep") == 0;
  condition.pattern = (uint32_t)strtoul(pattern, NULL, 16);
  return condition;
}

/* Python and Node.js call this, when the same sources are built as a shared library. */
int forge_main(int argc, char** argv) {
  word_count = argc;
  words = argv;
  int is_speech = argc > 1 && strcmp(argv[1], "speech") == 0;
  if (argc % 2 || !option("--results", NULL) || (!is_speech && strcmp(argv[1], "tflite"))) {
    fputs(USAGE, stderr);
    return 2;
  }
  open_results(option("--results", NULL));
  void* library = open_library(required_option("--library"));
  const char* text;
  for (int index = 0; (text = nth_option("--condition", index)); index++) {
    Condition condition = parse_condition(text);
    report("begin");
    (is_speech ? run_speech : run_tflite)(library, &condition);
    report("end");
  }
  return 0;
}

int main(int argc, char** argv) { return forge_main(argc, argv); }
