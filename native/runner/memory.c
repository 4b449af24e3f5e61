/* Records the process's resident memory, for run/memory.py to read. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "runner.h"

static void append(int log, const char* path) {
  char buffer[4096];
  ssize_t size;
  int file = open(path, O_RDONLY);
  while (file >= 0 && (size = read(file, buffer, sizeof buffer)) > 0) {
    if (write(log, buffer, (size_t)size) != size) fail("device", "cannot write the memory's map");
  }
  if (file >= 0) close(file);
  if (write(log, "\f", 1) != 1) fail("device", "cannot write the memory's map");
}

void record_memory(void) {
  const char* path = option("--memory", NULL);
  char smaps[48];
  if (!path) return;
  int log = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
  /* qemu imitates /proc/self/maps and smaps, but lets this path through to the kernel. */
  sprintf(smaps, "/proc/self/task/%d/smaps", (int)getpid());
  append(log, "/proc/self/maps");
  append(log, smaps);
  append(log, "/proc/self/status");
  close(log);
}

/* Leaves an idle copy of this process, which ends with it. */
void share_memory(void) {
  int ends[2];
  char nothing;
  if (!option("--memory", NULL)) return;
  pid_t copy = pipe(ends) ? -1 : fork();
  if (copy < 0) fail("device", "cannot fork to measure the memory");
  close(ends[copy ? 0 : 1]);
  if (!copy) _exit((int)read(ends[0], &nothing, 1));
}
