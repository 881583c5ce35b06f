// Stands in for std::jthread, which libc++ has only from version 20 on.
#pragma once

#include <thread>

namespace test {

struct JoiningThread : std::thread {
  using std::thread::thread;
  JoiningThread(JoiningThread&&) = default;
  ~JoiningThread() {
    if (joinable()) join();
  }
};

}  // namespace test
