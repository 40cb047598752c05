// The thread pool under ThreadSanitizer: several callers, failing tasks, sleeps and changes of
// size.
#include <atomic>
#include <cstdio>
#include <stdexcept>
#include <thread>
#include <vector>

#include "../../csrc/runtime/thread_pool.h"

using namespace rushlight;

namespace {

std::atomic<int> failures{0};

void count_once_each(const void* context, Tasks& tasks) {
  int* counts = const_cast<int*>(static_cast<const int*>(context));
  for (Index index; (index = tasks.take()) >= 0;) ++counts[index];
}

void fail_at_three(const void*, Tasks& tasks) {
  for (Index index; (index = tasks.take()) >= 0;) {
    if (index == 3) throw std::runtime_error("expected");
  }
}

void call_many_times() {
  for (int round = 0; round < 3000; ++round) {
    std::vector<int> counts(round % 70);
    run_tasks(counts.size(), count_once_each, counts.data());
    for (int count : counts) failures += count != 1;
    if (round % 101 == 0) set_thread_count(1 + round % 5);
    if (round % 200 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(3));
    if (round % 50 != 0) continue;
    try {
      run_tasks(16, fail_at_three, nullptr);
      ++failures;
    } catch (const std::runtime_error&) {
    }
  }
}

}  // namespace

int main() {
  std::thread others[] = {std::thread(call_many_times), std::thread(call_many_times)};
  call_many_times();
  for (std::thread& other : others) other.join();
  call_many_times();
  std::printf("%d failures\n", failures.load());
  return failures != 0;
}
