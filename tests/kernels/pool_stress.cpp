// The thread pool under ThreadSanitizer: several callers, failing tasks, sleeps and changes of
// size.
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <stdexcept>
#include <thread>
#include <vector>

#include "../../csrc/runtime/job_log.h"
#include "../../csrc/runtime/read_ahead.h"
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

// Of 1 MB, at an address where nothing is mapped.
void stream_weight(std::uintptr_t number) {
  note_streamed(reinterpret_cast<const void*>((number + 1) << 20), 1 << 20);
}

// Nothing is read in a first lap or in a short one, and a bounded lead in the next long one.
void read_ahead_in_long_laps() {
  const auto steps_after = [](int weights) {
    for (int number = 0; number < weights; ++number) stream_weight(number);
    int steps = 0;
    while (steps < 10000 && read_ahead()) ++steps;
    return steps;
  };
  failures += steps_after(40) != 0;
  failures += steps_after(3) != 512;
  failures += steps_after(3) != 0;
}

void call_many_times() {
  for (int round = 0; round < 3000; ++round) {
    std::vector<int> counts(round % 70);
    run_tasks(counts.size(), count_once_each, counts.data());
    for (int count : counts) failures += count != 1;
    stream_weight(round % 50);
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

// Each task waits for all the others, so the job ends only if that many threads were woken.
struct Meeting {
  Index expected;
  mutable std::atomic<Index> present{0};
};

void meet(const void* context, Tasks& tasks) {
  const Meeting& meeting = *static_cast<const Meeting*>(context);
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
  while (tasks.take() >= 0) {
    ++meeting.present;
    while (meeting.present < meeting.expected && std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    failures += meeting.present < meeting.expected;
  }
}

// More threads than the pool has chunks, and than one thread wakes.
void wake_a_large_pool() {
  set_thread_count(80);
  for (const Index count : {80, 2, 10, 65, 3, 80}) {
    const Meeting meeting{count};
    run_tasks(count, meet, &meeting);
    std::vector<int> counts(7 * count + 1);
    run_tasks(counts.size(), count_once_each, counts.data());
    for (int each : counts) failures += each != 1;
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

void log_while_others_call() {
  for (int round = 0; round < 300; ++round) {
    start_job_log();
    std::vector<int> counts(round % 9);
    run_tasks(counts.size(), count_once_each, counts.data());
    for (int count : counts) failures += count != 1;
    const std::vector<JobTimes> jobs = finish_job_log();
    failures += jobs.size() != 1 || jobs[0].size() != counts.size() + 3;
  }
}

}  // namespace

int main() {
  read_ahead_in_long_laps();
  std::thread others[] = {std::thread(call_many_times), std::thread(call_many_times),
                          std::thread(log_while_others_call)};
  call_many_times();
  for (std::thread& other : others) other.join();
  wake_a_large_pool();
  call_many_times();
  std::printf("%d failures\n", failures.load());
  return failures != 0;
}
