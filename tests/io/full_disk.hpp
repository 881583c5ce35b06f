// A save that fails halfway, where the system can limit the size of files.
#pragma once

#if __has_include(<sys/resource.h>)
#include <sys/resource.h>

#include <csignal>
#include <string>

#include "support.hpp"

namespace test {

/// The message with which `save` fails if no file may outgrow 1000 bytes.
std::string failure_on_a_full_disk(const auto& save) {
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{1000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  std::string message = failure_of(save);
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  return message;
}

}  // namespace test
#endif
