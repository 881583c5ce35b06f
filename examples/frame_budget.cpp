// Runs a network within a game's loop of 60 frames a second, for a millisecond of each frame.
//
//     frame_budget MODEL [MICROSECONDS [FRAMES]]
//
// The model's inputs are all ones, and any size that may vary is 1.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>
#include <weft/onnx.hpp>

using namespace weft;
using Clock = std::chrono::steady_clock;
using Microseconds = std::chrono::duration<double, std::micro>;

int main(int count, char** words) try {
  const Microseconds budget(count > 2 ? std::atof(words[2]) : 1000);
  const int frames = count > 3 ? std::atoi(words[3]) : 300;
  if (count < 2 || count > 4 || !(budget.count() > 0) || frames < 1)
    throw Error("usage: frame_budget MODEL [MICROSECONDS [FRAMES]]");

  const onnx::Model model(words[1]);
  onnx::Session session(model);
  for (const onnx::Declaration& input : model.inputs()) {
    Shape shape = input.shape.value_or(Shape());
    std::replace(shape.begin(), shape.end(), -1, 1);
    onnx::with_element_type(input.type,
                            [&]<class T>(T) { session.set(input.name, ones<T>(shape)); });
  }
  // The first run takes the memory, and the system maps it. A game would do this while it loads.
  while (!session.run_for(budget)) {
  }

  std::vector<double> spent;
  auto next_frame = Clock::now();
  for (int frame = 1, began = 0; frame <= frames; ++frame) {
    const auto start = Clock::now();
    const bool finished = session.run_for(budget);
    spent.push_back(Microseconds(Clock::now() - start).count());

    // Here a game would `get` the outputs, and `set` the next inputs.
    if (finished)
      std::printf("frame %d: a result, after %d frames\n", frame,
                  frame - std::exchange(began, frame));
    std::this_thread::sleep_until(next_frame += std::chrono::nanoseconds(1'000'000'000 / 60));
  }
  std::sort(spent.begin(), spent.end());
  std::printf(
      "run_for(%.0f us) took %.0f us at the median, %.0f at the 99th percentile, and at most "
      "%.0f\n",
      budget.count(), spent[spent.size() / 2], spent[spent.size() * 99 / 100], spent.back());
} catch (const Error& error) {
  std::fprintf(stderr, "frame_budget: %s\n", error.what());
  return 1;
}
