// Weft inside an engine: on its array of structs, with its job system and its frame arena.
// A cloud of particles falls into a ring-shaped well, whose force is the gradient of its energy.
#include <barrier>
#include <cstdio>
#include <functional>
#include <thread>
#include <vector>
#include <weft/autodiff.hpp>
#include <weft/random.hpp>
#include <weft/threads.hpp>

namespace engine {  // which knows nothing of Weft

struct Vec3 {
  float x, y, z;
};

struct Particle {
  Vec3 position;
  float mass;
  Vec3 velocity;
  unsigned colour;
};

class Jobs {
 public:
  explicit Jobs(int size) : size_(size), gate_(size) {
    for (int me = 1; me < size; ++me) {
      workers_.emplace_back([this, me] {
        while (gate_.arrive_and_wait(), task_) take_part(me);
      });
    }
  }
  ~Jobs() {
    task_ = nullptr;
    gate_.arrive_and_wait();
    for (std::thread& worker : workers_) worker.join();
  }

  int size() const { return size_; }

  void parallel_for(int count, const std::function<void(int)>& task) {
    count_ = count;
    task_ = &task;
    gate_.arrive_and_wait();
    take_part(0);
  }

 private:
  void take_part(int me) {
    for (int i = me; i < count_; i += size_) (*task_)(i);
    gate_.arrive_and_wait();
  }

  int size_;
  int count_ = 0;
  const std::function<void(int)>* task_ = nullptr;
  std::barrier<> gate_;
  std::vector<std::thread> workers_;
};

}  // namespace engine

int main() {
  using namespace weft;
  using engine::Particle;
  constexpr int count = 50000;
  constexpr float dt = 1.0F / 60;

  std::vector<Particle> particles(count);
  std::vector<std::byte> frame_memory(8 << 20);
  engine::Jobs jobs(2);

  // Nothing is copied: these are the structs' own members, as [count, 3] and [count, 1].
  const View position = borrow<float>(particles, &Particle::position);
  const View velocity = borrow<float>(particles, &Particle::velocity);
  const View mass = unsqueeze(borrow(particles, &Particle::mass), 1);
  position = 3 * randn({count, 3});
  mass = 1 + rand({count, 1});

  const auto well = [](auto p) {
    const auto off_ring = hypot(select(p, 1, 0), select(p, 1, 1)) - 2;
    return 4 * sum(square(off_ring) + square(select(p, 1, 2)));
  };

  set_executor(jobs.size(), [&](ParallelLoop loop) {
    jobs.parallel_for(static_cast<int>(loop.size()), std::ref(loop));
  });
  TensorArena arena(frame_memory);

  // What outlives a frame is made outside the arena, and is written, not rebound, inside it.
  const Tensor energy = zeros({});
  for (int frame = 0; frame <= 300; ++frame) {
    {
      const MemoryScope scope(&arena);
      const auto [potential, slope] = value_and_grad(well)(position);
      velocity -= dt * (slope / mass + 2 * velocity);
      position += dt * velocity;
      energy.copy_((potential + 0.5 * sum(mass * square(velocity))) / count);
    }
    arena.reset();  // which would fail if anything from this frame were still alive
    if (frame % 60 == 0) std::printf("frame %3d: energy %8.4f a particle\n", frame, energy.item());
  }
  set_num_threads(1);  // before `jobs` goes

  const engine::Vec3 first = particles[0].position;
  std::printf("particle 0 lies %.3f from the axis and %.3f above the plane; a frame needs %zu KB\n",
              std::hypot(first.x, first.y), first.z, arena.peak() / 1024);
  return energy.item() < 0.01 ? 0 : 1;
}
