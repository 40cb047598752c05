#include "thread_pool.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#ifndef _WIN32
#include <pthread.h>
#endif

#include "job_log.h"
#include "read_ahead.h"

namespace rushlight {

// Each thread starts on its own chunk of the tasks, so that consecutive kernels find their data
// in the same core's cache, and then helps with the other chunks.
struct alignas(128) Chunk {
  std::atomic<Index> next{0};
  Index end = 0;
  // A bit for each chunk of the job that has tasks left, so that no thread has to try them all.
  std::atomic<std::uint64_t>* stocked = nullptr;
};

namespace {

// With more threads than bits, some share a chunk.
constexpr int kMostChunks = 64;

struct JobLog {
  std::vector<JobTimes> jobs;
  bool is_in_job = false;

  void note_time() {
    const auto now = std::chrono::steady_clock::now().time_since_epoch();
    jobs.back().push_back(std::chrono::duration<double>(now).count());
  }
};

thread_local JobLog* job_log = nullptr;

}  // namespace

// A `count` of zero stands for one chunk whose tasks are logged.
Tasks::Tasks(Chunk* chunks, int count, int own)
    : chunks_(chunks), count_(count), current_(own), exhausted_(0) {}

Index Tasks::take() {
  for (; exhausted_ < count_; ++exhausted_) {
    Chunk& chunk = chunks_[current_];
    const std::uint64_t bit = std::uint64_t{1} << current_;
    const Index index = chunk.next.fetch_add(1, std::memory_order_relaxed);
    if (index + 1 == chunk.end) chunk.stocked->fetch_and(~bit, std::memory_order_relaxed);
    if (index < chunk.end) return index;
    const std::uint64_t others = chunk.stocked->load(std::memory_order_relaxed) & ~bit;
    if (others == 0) return -1;
    const std::uint64_t later = others & ~(bit - 1);
    current_ = __builtin_ctzll(later != 0 ? later : others);
  }
  if (count_ > 0 || chunks_->next > chunks_->end) return -1;
  job_log->note_time();
  const Index index = chunks_->next++;
  return index < chunks_->end ? index : -1;
}

namespace {

// Long enough to bridge the Python between two kernels, since waking a sleeper takes about 50 us.
constexpr auto kSpinTime = std::chrono::microseconds(1000);
// After this many polls a waiting thread offers its core to other processes.
constexpr unsigned kPollsPerYield = 256;
// How many sleepers one thread wakes. Two rounds then reach 73 threads.
constexpr int kFollowers = 8;

void relax(unsigned polls) {
  if (polls % kPollsPerYield == 0) return std::this_thread::yield();
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// A job calls only as many threads as it has tasks. The others go on to sleep, or stay asleep.
class Pool {
 public:
  explicit Pool(int threads) : chunks_(std::min(threads, kMostChunks)), beds_(threads) {
    for (Chunk& chunk : chunks_) chunk.stocked = &stocked_;
    workers_.reserve(threads);
    try {
      for (int id = 1; id < threads; ++id) workers_.emplace_back([this, id] { serve(id); });
    } catch (const std::system_error&) {
      // The system has no more threads to give. Those that started take over their chunks.
    }
  }

  ~Pool() {
    announce(kStop);
    for (std::thread& worker : workers_) worker.join();
  }

  int threads() const { return static_cast<int>(beds_.size()); }

  void run(Index count, Work job, const void* context) {
    const int called = static_cast<int>(std::min<Index>(count, threads()));
    const int chunks = std::min(called, kMostChunks);
    job_ = job;
    context_ = context;
    chunk_count_ = chunks;
    failed_.store(false, std::memory_order_relaxed);
    for (int id = 0; id < chunks; ++id) {
      chunks_[id].next.store((count * id + chunks - 1) / chunks, std::memory_order_relaxed);
      chunks_[id].end = (count * (id + 1) + chunks - 1) / chunks;
    }
    stocked_.store(~std::uint64_t{0} >> (kMostChunks - chunks), std::memory_order_relaxed);
    open_ = true;
    announce(called);
    work(0);
    // Wait only for workers that joined in: one that the system never scheduled delays nobody.
    open_ = false;
    for (unsigned polls = 1; working_ > 0; ++polls) relax(polls);
    if (failed_) std::rethrow_exception(failure_);
  }

 private:
  // The number of a job in the upper half, and in the lower how many threads it calls.
  using Call = std::uint64_t;
  static constexpr int kStop = INT32_MAX;
  static int threads_in(Call call) { return static_cast<int>(call & kStop); }

  struct alignas(128) Bed {
    std::atomic<bool> is_occupied{false};
    std::mutex mutex;
    std::condition_variable alarm;
  };

  void announce(int called) {
    call_ = ((call_ >> 32) + 1) << 32 | called;
    wake_followers(0, called);
  }

  // Each wake-up is a system call, so the threads share them out as a tree.
  void wake_followers(int id, int called) {
    const int first = id * kFollowers + 1, end = std::min({first + kFollowers, called, threads()});
    for (int follower = first; follower < end; ++follower) {
      Bed& bed = beds_[follower];
      if (!bed.is_occupied) continue;
      std::lock_guard<std::mutex> lock(bed.mutex);
      bed.alarm.notify_one();
    }
  }

  void work(int id) {
    try {
      Tasks tasks(chunks_.data(), chunk_count_, id % chunk_count_);
      job_(context_, tasks);
    } catch (...) {
      if (!failed_.exchange(true)) failure_ = std::current_exception();
    }
  }

  Call await_call(int id, Call answered) {
    Call call;
    const auto is_called = [&] { return (call = call_) != answered && id < threads_in(call); };
    const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
    for (unsigned polls = 1; !is_called(); ++polls) {
      if (!read_ahead()) relax(polls);
      if (polls % kPollsPerYield != 0 || std::chrono::steady_clock::now() < deadline) continue;
      Bed& bed = beds_[id];
      std::unique_lock<std::mutex> lock(bed.mutex);
      bed.is_occupied = true;
      // One wait only: if it comes too late for its job, it spins afresh and is there for the next.
      if (!is_called()) bed.alarm.wait(lock);
      bed.is_occupied = false;
      return answered;
    }
    return call;
  }

  void serve(int id) {
    for (Call answered = 0;;) {
      const Call call = await_call(id, answered);
      if (call == answered) continue;
      answered = call;
      wake_followers(id, threads_in(call));
      if (threads_in(call) == kStop) return;
      if (stocked_.load(std::memory_order_relaxed) == 0) continue;
      ++working_;
      if (open_) work(id);
      --working_;
    }
  }

  std::vector<Chunk> chunks_;
  std::vector<Bed> beds_;
  std::vector<std::thread> workers_;
  std::exception_ptr failure_;
  // What the caller writes and the workers read has a cache line apart from what they all write.
  alignas(128) std::atomic<Call> call_{0};
  Work job_ = nullptr;
  const void* context_ = nullptr;
  int chunk_count_ = 1;
  std::atomic<bool> open_{false}, failed_{false};
  alignas(128) std::atomic<std::uint64_t> stocked_{0};
  std::atomic<int> working_{0};
};

// Never destroyed at exit, when another thread may still be inside a kernel.
Pool* pool = nullptr;
std::atomic<bool> pool_taken{false};
std::atomic<int> wanted_threads{1};
// How many threads keep a log. It is cheaper to read than a thread's own variable.
std::atomic<int> open_logs{0};

#ifndef _WIN32
// A forked child has none of the workers, so it abandons their pool and builds its own.
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] {
  pool = nullptr;
  pool_taken = false;
});
#endif

void run_alone(Index count, Work work, const void* context, bool is_logged) {
  std::atomic<std::uint64_t> stocked{1};
  Chunk all{{0}, count, &stocked};
  Tasks tasks(&all, is_logged ? 0 : 1, 0);
  work(context, tasks);
}

void run_logged(Index count, Work work, const void* context) {
  if (job_log->is_in_job) return run_alone(count, work, context, false);
  job_log->jobs.emplace_back().reserve(count + 3);
  job_log->is_in_job = true;
  struct Leave {
    ~Leave() { job_log->is_in_job = false; }
  } leave;
  job_log->note_time();
  run_alone(count, work, context, true);
  job_log->note_time();
}

}  // namespace

void run_tasks(Index count, Work work, const void* context) {
  if (open_logs > 0 && job_log != nullptr) return run_logged(count, work, context);
  const int threads = wanted_threads;
  if (count <= 1 || threads == 1 || pool_taken.exchange(true))
    return run_alone(count, work, context, false);
  struct Release {
    ~Release() { pool_taken = false; }
  } release;
  if (pool == nullptr || pool->threads() != threads) {
    std::unique_ptr<Pool> previous(pool);
    pool = nullptr;
    pool = new Pool(threads);
  }
  pool->run(count, work, context);
}

void set_thread_count(int threads) { wanted_threads = threads; }

int thread_count() { return wanted_threads; }

void start_job_log() {
  finish_job_log();
  job_log = new JobLog;
  ++open_logs;
}

int logged_job_count() { return job_log == nullptr ? 0 : static_cast<int>(job_log->jobs.size()); }

std::vector<JobTimes> finish_job_log() {
  if (job_log == nullptr) return {};
  const std::unique_ptr<JobLog> finished(job_log);
  job_log = nullptr;
  --open_logs;
  return std::move(finished->jobs);
}

}  // namespace rushlight
