/* Writes the results file. It is unbuffered, so that a crash loses no earlier result. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/ucontext.h>
#include <unistd.h>

#include "runner.h"

#define DEVICE_FAULT 3

static int results = -1;

void report_bytes(const void* data, size_t size) {
  const char* next = data;
  while (size) {
    ssize_t written = write(results, next, size);
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) {
      perror("forge_runner: cannot write the results");
      _exit(DEVICE_FAULT);
    }
    next += written;
    size -= (size_t)written;
  }
}

void report(const char* format, ...) {
  char line[512];
  va_list values;
  va_start(values, format);
  vsnprintf(line, sizeof line - 1, format, values);
  va_end(values);
  strcat(line, "\n");
  report_bytes(line, strlen(line));
}

void report_text(const char* key, const char* text) {
  report("%s %lu", key, (unsigned long)strlen(text));
  report_bytes(text, strlen(text));
}

void fail(const char* stage, const char* format, ...) {
  char text[2048];
  va_list values;
  va_start(values, format);
  vsnprintf(text, sizeof text, format, values);
  va_end(values);
  report("stage %s", stage);
  report_text("error", text);
  _exit(1);
}

static void report_instruction(uintptr_t address, const char* mode) {
  const unsigned char* code = (const unsigned char*)address;
  report("instruction %s %02x%02x%02x%02x", mode, code[0], code[1], code[2], code[3]);
}

/* These calls are not async-signal-safe, which is acceptable in a process that has crashed. */
static void on_crash(int number, siginfo_t* info, void* context) {
  static int crashes;
  const mcontext_t* machine = &((ucontext_t*)context)->uc_mcontext;
#if defined(__arm__)
  uintptr_t address = machine->arm_pc;
  const char* mode = machine->arm_cpsr & 0x20 ? "thumb" : "arm";
#elif defined(__aarch64__)
  uintptr_t address = machine->pc;
  const char* mode = "aarch64";
#else
  uintptr_t address = machine->gregs[REG_RIP];
  const char* mode = "x86_64";
#endif
  Dl_info place;
  (void)info;
  /* Worker threads tend to crash together. The first one reports, and ends the process. */
  while (__sync_fetch_and_add(&crashes, 1)) pause();
  report("signal %d", number);
  if (dladdr((void*)address, &place) && place.dli_fname) {
    report("offset %lu", (unsigned long)(address - (uintptr_t)place.dli_fbase));
    report_text("binary", place.dli_fname);
  }
  if (number == SIGILL) report_instruction(address, mode);
  _exit(128 + number);
}

void open_results(const char* path) {
  static const int fatal[] = {SIGILL, SIGSEGV, SIGBUS, SIGFPE, SIGABRT};
  struct sigaction action;
  results = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  if (results < 0) {
    perror(path);
    _exit(DEVICE_FAULT);
  }
  report("forge_runner %d", FORMAT);
  memset(&action, 0, sizeof action);
  action.sa_sigaction = on_crash;
  action.sa_flags = SA_SIGINFO;
  /* A crash inside the handler then kills the process instead of waiting in it. */
  sigfillset(&action.sa_mask);
  for (size_t at = 0; at < sizeof fatal / sizeof *fatal; at++) sigaction(fatal[at], &action, NULL);
}
