#include "memory.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <new>
#include <utility>
#include <vector>

#include "thread_pool.h"

#ifndef _WIN32
#include <pthread.h>
#include <sys/mman.h>
#endif

#ifdef RUSHLIGHT_SANITIZE
#include <sanitizer/asan_interface.h>
#endif

namespace rushlight {
namespace {

constexpr std::size_t kLine = 64, kPage = 4096, kMiB = std::size_t{1} << 20;
#ifdef RUSHLIGHT_SANITIZE
// Nothing is reused, so that AddressSanitizer knows where each block ends.
constexpr std::size_t kSmallestCached = SIZE_MAX, kLargestKeptScratch = 0;
#else
// Below the first, malloc reuses memory well by itself. Above it, malloc would hand a step's arrays
// back to the system and fault them in again (pinn at odd sizes).
constexpr std::size_t kSmallestCached = 8 * 1024, kLargestKeptScratch = 2 * kMiB;
#endif
// Smaller blocks come from malloc, since a process may have only so many mappings.
constexpr std::size_t kSmallestMapped = 64 * 1024;
// A cache never holds more than this, nor lets the process outgrow its peak use by over half.
constexpr std::size_t kMostCachedBytes = 1024 * kMiB, kFreeAllowance = 16 * kMiB;
constexpr std::size_t kMostCachedBlocks = 1024;

// Stands just before the data of every block.
struct Header {
  void* start;
  std::size_t capacity;
};

Header& header(void* data) { return static_cast<Header*>(data)[-1]; }

void* place(void* start, std::size_t offset, std::size_t capacity) {
  if (start == nullptr) return nullptr;
  const auto address = reinterpret_cast<std::uintptr_t>(start) + offset + sizeof(Header);
  void* data = reinterpret_cast<void*>((address + kLine - 1) / kLine * kLine);
  header(data) = {start, capacity};
  return data;
}

// Eight sizes to each doubling, so that batches of varying shape can share blocks.
std::size_t size_class(std::size_t bytes) {
  std::size_t grain = kLine;
  while (grain * 16 < bytes) grain *= 2;
  return (bytes + grain - 1) / grain * grain;
}

void* map_zeroed_pages(std::size_t bytes) {
#ifdef _WIN32
  return std::calloc(bytes, 1);
#else
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return nullptr;
#ifdef MADV_HUGEPAGE
  if (bytes >= 2 * kMiB) madvise(start, bytes, MADV_HUGEPAGE);
#endif
  return start;
#endif
}

void* malloc_block(std::size_t capacity) {
  const std::size_t total = capacity + sizeof(Header) + kLine;
  char* start = static_cast<char*>(std::malloc(total));
  char* data = static_cast<char*>(place(start, 0, capacity));
#ifdef RUSHLIGHT_SANITIZE
  if (data != nullptr)
    ASAN_POISON_MEMORY_REGION(data + capacity, start + total - (data + capacity));
#endif
  return data;
}

void free_block(void* data) {
  if (header(data).capacity < kSmallestMapped) return std::free(header(data).start);
#ifdef _WIN32
  std::free(header(data).start);
#else
  munmap(header(data).start, header(data).capacity + kPage);
#endif
}

class Cache {
 public:
  Cache() { blocks_.reserve(kMostCachedBlocks + 1); }

  void* take(std::size_t capacity, bool* is_zeroed) {
    std::lock_guard<std::mutex> lock(mutex);
    void* data = reuse(capacity);
    *is_zeroed = data == nullptr && capacity >= kSmallestMapped;
    if (data == nullptr) data = new_block(capacity);
    if (data == nullptr) {
      shrink_to(0);
      data = new_block(capacity);
    }
    if (data == nullptr) return nullptr;
    used_ += capacity;
    peak_ = std::max(peak_, used_);
    shrink_to(peak_ + peak_ / 2 + kFreeAllowance - used_);
    return data;
  }

  void give_back(void* data) {
    const std::size_t capacity = header(data).capacity;
    std::lock_guard<std::mutex> lock(mutex);
    used_ -= capacity;
    if (capacity > kMostCachedBytes) return free_block(data);
    blocks_.push_back({data, capacity});
    cached_ += capacity;
    shrink_to(kMostCachedBytes);
  }

  std::size_t cached() {
    std::lock_guard<std::mutex> lock(mutex);
    return cached_;
  }

  std::mutex mutex;

 private:
  struct Block {
    void* data;
    std::size_t capacity;
  };

  // The newest block first: it is the likeliest to be in the CPU's cache still.
  void* reuse(std::size_t capacity) {
    for (std::size_t i = blocks_.size(); i-- > 0;) {
      if (blocks_[i].capacity != capacity) continue;
      void* data = blocks_[i].data;
      blocks_.erase(blocks_.begin() + i);
      cached_ -= capacity;
      return data;
    }
    return nullptr;
  }

  // Blocks start at different lines of their page, or the operands of one loop would compete for
  // the same cache sets.
  void* new_block(std::size_t capacity) {
    if (capacity < kSmallestMapped) return malloc_block(capacity);
    stagger_ = (stagger_ + 11) % (kPage / kLine - 1);
    return place(map_zeroed_pages(capacity + kPage), stagger_ * kLine, capacity);
  }

  void shrink_to(std::size_t bytes) {
    while (cached_ > bytes || blocks_.size() > kMostCachedBlocks) {
      cached_ -= blocks_.front().capacity;
      free_block(blocks_.front().data);
      blocks_.erase(blocks_.begin());
    }
  }

  std::vector<Block> blocks_;  // oldest first
  std::size_t cached_ = 0, used_ = 0, peak_ = 0, stagger_ = 0;
};

// Two, so that many small blocks cannot push the large ones out. They are never destroyed, because
// arrays may outlive this library's destructors.
Cache &small_blocks = *new Cache, &large_blocks = *new Cache;

Cache& cache_for(std::size_t capacity) {
  return capacity < kSmallestMapped ? small_blocks : large_blocks;
}

#ifndef _WIN32
void lock_caches() {
  small_blocks.mutex.lock();
  large_blocks.mutex.lock();
}

void unlock_caches() {
  large_blocks.mutex.unlock();
  small_blocks.mutex.unlock();
}

[[maybe_unused]] const int fork_handler = pthread_atfork(lock_caches, unlock_caches, unlock_caches);
#endif

void* obtain(std::size_t bytes, bool* is_zeroed) {
  *is_zeroed = false;
  if (bytes > PTRDIFF_MAX / 2) return nullptr;
  if (bytes < kSmallestCached) return malloc_block(bytes);
  const std::size_t capacity = size_class(bytes);
  return cache_for(capacity).take(capacity, is_zeroed);
}

// On all threads, so that each has its stretch in its own cache for the kernel that follows.
void clear(char* data, Index bytes) noexcept {
  constexpr Index kStretch = 256 * 1024;
  const std::pair<char*, Index> block{data, bytes};
  const auto work = [](const void* context, Tasks& tasks) {
    const auto [start, size] = *static_cast<const std::pair<char*, Index>*>(context);
    for (Index task; (task = tasks.take()) >= 0;)
      std::memset(start + task * kStretch, 0, std::min(Index{kStretch}, size - task * kStretch));
  };
  try {
    if (bytes >= 2 * kStretch) return run_tasks((bytes + kStretch - 1) / kStretch, work, &block);
  } catch (const std::bad_alloc&) {
    // There is no memory to start the threads with.
  }
  std::memset(data, 0, bytes);
}

struct ScratchStack {
  ~ScratchStack() {
    for (void* block : blocks) release(block);
  }
  std::vector<void*> blocks;
  std::size_t depth = 0;
};

thread_local ScratchStack scratch;

}  // namespace

void* allocate(std::size_t bytes) noexcept {
  bool is_zeroed;
  return obtain(bytes, &is_zeroed);
}

void* allocate_zeroed(std::size_t bytes) noexcept {
  bool is_zeroed;
  void* data = obtain(bytes, &is_zeroed);
  if (data != nullptr && !is_zeroed) clear(static_cast<char*>(data), bytes);
  return data;
}

void* reallocate(void* data, std::size_t bytes) noexcept {
  void* moved = allocate(bytes);
  if (moved == nullptr || data == nullptr) return moved;
  std::memcpy(moved, data, std::min(bytes, header(data).capacity));
  release(data);
  return moved;
}

void release(void* data) noexcept {
  if (data == nullptr) return;
  const std::size_t capacity = header(data).capacity;
  if (capacity >= kSmallestCached) return cache_for(capacity).give_back(data);
  std::free(header(data).start);
}

std::size_t cached_bytes() { return small_blocks.cached() + large_blocks.cached(); }

void* push_scratch(std::size_t bytes) {
  ScratchStack& stack = scratch;
  if (stack.depth == stack.blocks.size()) stack.blocks.push_back(nullptr);
  void*& block = stack.blocks[stack.depth];
  if (block == nullptr || header(block).capacity < bytes) {
    release(block);
    block = allocate(bytes);
    if (block == nullptr) throw std::bad_alloc();
  }
  ++stack.depth;
  return block;
}

void pop_scratch() noexcept {
  ScratchStack& stack = scratch;
  void*& block = stack.blocks[--stack.depth];
  if (header(block).capacity <= kLargestKeptScratch) return;
  release(block);
  block = nullptr;
}

}  // namespace rushlight
