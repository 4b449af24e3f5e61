// A forked child inherits the thread pools of its parent, but none of their threads.
#ifndef FORGE_FIXES_FORK_H_
#define FORGE_FIXES_FORK_H_

#include <pthread.h>

namespace tflite::forge {

// Keep one beside each thread pool. After a fork, that pool can be neither used nor destroyed.
class ForkWatch {
 public:
  // True once after each fork.
  bool Forked() { return seen_ != Forks() && (seen_ = Forks(), true); }

 private:
  static unsigned Forks() {
    static unsigned count = 0;
    [[maybe_unused]] static const int registered =
        pthread_atfork(nullptr, nullptr, [] { ++count; });
    return count;
  }

  unsigned seen_ = Forks();
};

}  // namespace tflite::forge

#endif  // FORGE_FIXES_FORK_H_
