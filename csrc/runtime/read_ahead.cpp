#include "read_ahead.h"

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace rushlight {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;
// A position counts the bytes that all products have streamed, each rounded up to whole steps.
using Position = std::int64_t;

constexpr Position kLineBytes = 64, kStepBytes = 8 << 10;
// How far to read beyond the latest product. It must stay in the shared cache until it is used
// (decode and query, where 2 MB gain less, and 16 MB little or nothing).
constexpr Position kLeadBytes = 4 << 20;
// Smaller ones, such as adapters, would only crowd the history.
constexpr Position kLeastBytes = 64 << 10;
// A weight that comes round sooner than this is likely to be in the cache still.
constexpr Position kLeastLapBytes = 32 << 20;
// AMD's cores drop the prefetches that they have no room for, so an empty loop paces them (decode,
// where it gains up to 5%, and a `pause` instruction less).
constexpr int kIdleTurns = 4;
// Seven weights a layer, for over a hundred layers.
constexpr unsigned kRemembered = 1024;

struct Weight {
  std::atomic<std::uintptr_t> start;
  std::atomic<Position> end;
};

Weight history[kRemembered];
std::atomic<bool> is_noting{false};
unsigned noted = 0;

Weight& weight(unsigned number) { return history[number % kRemembered]; }

// The part of the history that is expected to repeat: the weights after `latest`.
struct alignas(128) {
  std::atomic<unsigned> latest;
  std::atomic<Position> next, end;
} plan;

void plan_after(unsigned latest) {
  const Position done = weight(latest).end.load(kRelaxed), next = plan.next.load(kRelaxed);
  plan.latest.store(latest, kRelaxed);
  if (next < done || next > done + kLeadBytes) plan.next.store(done, kRelaxed);
  plan.end.store(done + kLeadBytes, kRelaxed);
}

}  // namespace

void note_streamed(const void* start, Index bytes) {
  if (bytes < kLeastBytes || is_noting.exchange(true, std::memory_order_acquire)) return;
  const auto address = reinterpret_cast<std::uintptr_t>(start);
  const Position end =
      weight(noted).end.load(kRelaxed) + (bytes + kStepBytes - 1) / kStepBytes * kStepBytes;
  weight(++noted).start.store(address, kRelaxed);
  weight(noted).end.store(end, kRelaxed);

  // A new weight finds only itself, once round the ring, and so its lap is empty.
  unsigned lap = 1;
  while (lap < kRemembered && weight(noted - lap).start.load(kRelaxed) != address) ++lap;
  if (end - weight(noted - lap).end.load(kRelaxed) >= kLeastLapBytes) {
    plan_after(noted - lap);
  } else {
    plan.end.store(0, kRelaxed);
  }
  is_noting.store(false, std::memory_order_release);
}

bool read_ahead() {
  if (plan.next.load(kRelaxed) >= plan.end.load(kRelaxed)) return false;
  const Position position = plan.next.fetch_add(kStepBytes, kRelaxed);
  const unsigned latest = plan.latest.load(kRelaxed);
  unsigned before = latest;
  while (before - latest < kRemembered && weight(before + 1).end.load(kRelaxed) <= position)
    ++before;
  const std::uintptr_t first =
      weight(before + 1).start.load(kRelaxed) + (position - weight(before).end.load(kRelaxed));
  for (Position offset = 0; offset < kStepBytes; offset += kLineBytes) {
    __builtin_prefetch(reinterpret_cast<const void*>(first + offset), 0, 2);
    for (int turn = 0; turn < kIdleTurns; ++turn) asm volatile("" : "+r"(turn));
  }
  return true;
}

}  // namespace rushlight
