/* A qemu plugin that counts each thread's instructions. Its argument is out=FILE.
 * With a second argument, the program's clock shows a microsecond for each instruction, so that
 * its own profiler counts instructions.
 *
 * It declares every function that it calls, so it compiles without a header or a C library. */
typedef unsigned long long Count;
typedef unsigned long long Id;
typedef unsigned long Size;

void qemu_plugin_register_vcpu_tb_trans_cb(Id, void (*)(Id, void*));
void qemu_plugin_register_vcpu_tb_exec_cb(void*, void (*)(unsigned, void*), int, void*);
void qemu_plugin_register_vcpu_syscall_cb(Id, void (*)(Id, unsigned, long, Count, Count));
void qemu_plugin_register_vcpu_syscall_ret_cb(Id, void (*)(Id, unsigned, long, long));
void qemu_plugin_register_atexit_cb(Id, void (*)(Id, void*), void*);
Size qemu_plugin_tb_n_insns(void*);
void* qemu_plugin_tb_get_insn(void*, Size);
const unsigned char* qemu_plugin_insn_data(void*);
Size qemu_plugin_insn_size(void*);
Count qemu_plugin_insn_vaddr(void*);
char* qemu_plugin_insn_haddr(void*);
void* fopen(const char*, const char*);
int fprintf(void*, const char*, ...);
int fscanf(void*, const char*, ...);
int fclose(void*);
int sprintf(char*, const char*, ...);
int gettid(void);
int usleep(unsigned);
int strcmp(const char*, const char*);
char* strdup(const char*);

int qemu_plugin_version = 1;

#define MAX_THREADS 4096
/* A thread that pauses or reads the clock again within this many instructions is spinning. */
#define SPIN_LENGTH 160
/* Threads wait for each other after each slice of this many instructions. */
#define SLICE 8000

/* Each entry fills one cache line. qemu reuses the number of a thread that has ended. */
static struct Thread {
  volatile Count executed, waited, slice, is_held, id;
  Count last_poll, next_stop, argument;
} threads[MAX_THREADS];

static const struct Target {
  const char* name;
  /* The bytes of `yield` or `pause`, and the system calls that read the clock. */
  unsigned pauses[2];
  long clocks[2];
} targets[] =
    {
        {"arm", {0xe320f001, 0xbf10}, {263, 403}},
        {"aarch64", {0xd503203f, 0xd503203f}, {113, 113}},
        {"x86_64", {0x90f3, 0x90f3}, {228, 228}},
    },
  *target;

static const char* output;
/* Where the program's address 0 lies in qemu's memory. */
static char* guest_base;
static int replaces_clock;

/* A thread is runnable from the moment that it is woken, however long it then waits for a core. */
static int is_runnable(struct Thread* thread) {
  char path[48], state = 0;
  sprintf(path, "/proc/self/task/%llu/stat", thread->id);
  void* file = fopen(path, "r");
  if (!file) return 0;
  fscanf(file, "%*[^)]) %c", &state);
  fclose(file);
  return state == 'R' || state == 'D';
}

/* Thread pools steal work and spin, so on a busy machine the scheduler would decide the counts.
 * Here every thread that is awake advances at one speed, as on a core of its own. */
static void keep_in_step(struct Thread* thread) {
  /* A new thread starts in the present. */
  Count slice = thread->slice = thread->next_stop ? thread->slice + 1 : threads->slice;
  thread->is_held = 1;
  for (struct Thread* it = threads; it < threads + MAX_THREADS && it->executed; it++) {
    while (it->slice < slice && (it->is_held || is_runnable(it) || it->is_held)) usleep(10);
    /* A sleeping thread wakes in the present. */
    if (it->slice < slice) it->slice = slice;
  }
  thread->is_held = 0;
  thread->next_stop = thread->executed + SLICE;
}

static void count_block(unsigned number, void* length) {
  struct Thread* thread = &threads[number % MAX_THREADS];
  thread->executed += (Size)length;
  if (thread->executed > thread->next_stop) keep_in_step(thread);
}

static void note_poll(unsigned number) {
  struct Thread* thread = &threads[number % MAX_THREADS];
  Count since = thread->executed - thread->last_poll;
  if (since <= SPIN_LENGTH) thread->waited += since;
  thread->last_poll = thread->executed;
}

static void count_pausing_block(unsigned thread, void* length) {
  count_block(thread, length);
  note_poll(thread);
}

static int is_pause(void* instruction) {
  Size size = qemu_plugin_insn_size(instruction);
  unsigned word = 0;
  if (size > 4) return 0;
  while (size--) word = word << 8 | qemu_plugin_insn_data(instruction)[size];
  return word == target->pauses[0] || word == target->pauses[1];
}

static void on_translation(Id id, void* block) {
  (void)id;
  Size length = qemu_plugin_tb_n_insns(block);
  void* first = qemu_plugin_tb_get_insn(block, 0);
  int pauses = 0;
  if (qemu_plugin_insn_haddr(first)) {
    guest_base = qemu_plugin_insn_haddr(first) - qemu_plugin_insn_vaddr(first);
  }
  for (Size at = 0; at < length; at++) pauses |= is_pause(qemu_plugin_tb_get_insn(block, at));
  qemu_plugin_register_vcpu_tb_exec_cb(block, pauses ? count_pausing_block : count_block, 0,
                                       (void*)length);
}

static void before_system_call(Id id, unsigned thread, long number, Count first, Count second) {
  (void)id;
  (void)number;
  (void)first;
  threads[thread % MAX_THREADS].argument = target == targets ? (unsigned)second : second;
}

static void replace_time(const struct Thread* thread, long number) {
  void* place = guest_base + thread->argument;
  Count time[2] = {thread->executed / 1000000, thread->executed % 1000000 * 1000};
  for (int at = 0; at < 2; at++) {
    /* Only 32-bit ARM's older call has 32-bit fields. */
    if (target == targets && number == target->clocks[0]) {
      ((unsigned*)place)[at] = (unsigned)time[at];
    } else {
      ((Count*)place)[at] = time[at];
    }
  }
}

static void on_system_call(Id id, unsigned thread, long number, long result) {
  (void)id;
  /* The C library makes a system call as soon as it starts a thread. */
  threads[thread % MAX_THREADS].id = gettid();
  if (number != target->clocks[0] && number != target->clocks[1]) return;
  /* In a single-threaded program, reading the clock is never waiting for another thread. */
  if (threads[1].executed) note_poll(thread);
  if (replaces_clock && !result) replace_time(&threads[thread % MAX_THREADS], number);
}

/* One line for each thread: its instructions, less those spent spinning. */
static void on_exit(Id id, void* data) {
  (void)id;
  (void)data;
  void* file = fopen(output, "w");
  if (!file) return;
  for (struct Thread* it = threads; it < threads + MAX_THREADS && it->executed; it++) {
    fprintf(file, "%llu\n", it->executed - it->waited);
  }
  fclose(file);
}

/* `info` starts with the target's name. */
int qemu_plugin_install(Id id, const char** info, int count, char** arguments) {
  for (Size at = 0; at < sizeof targets / sizeof *targets; at++) {
    if (!strcmp(*info, targets[at].name)) target = &targets[at];
  }
  if (!target || count < 1) return 1;
  replaces_clock = count > 1;
  output = strdup(arguments[0] + sizeof "out=" - 1);
  qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
  qemu_plugin_register_vcpu_syscall_cb(id, before_system_call);
  qemu_plugin_register_vcpu_syscall_ret_cb(id, on_system_call);
  qemu_plugin_register_atexit_cb(id, on_exit, 0);
  return 0;
}
