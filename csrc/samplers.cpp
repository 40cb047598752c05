#include "samplers.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "dispatch.h"

namespace rushlight {
namespace {

constexpr double kTau = 6.283185307179586;
// Below this mean, events are counted one by one.
constexpr double kFewEvents = 10;

double unit_from(std::uint64_t high, std::uint32_t low) {
  return static_cast<std::int64_t>((high & 0x1fffff) << 32 | low) * 0x1p-53;
}

// Fetches words up to the end of the twister's block, and gives back those that it does not use.
class Source {
 public:
  explicit Source(Twister& twister) : twister_(twister) {}
  ~Source() { twister_.used -= count_ - next_; }

  double uniform() {
    const std::uint32_t high = word();
    return unit_from(high, word());
  }

  template <bool kToTheLastBit = false>
  double normal(std::optional<double>& spare) {
    if (spare) {
      const double value = *spare;
      spare.reset();
      return value;
    }
    // 1 - u is exact, so the quicker `log` differs from `log1p` only in how it rounds.
    const double angle = kTau * uniform(), u = uniform();
    const double radius = std::sqrt(-2 * (kToTheLastBit ? std::log1p(-u) : std::log(1 - u)));
    spare = radius * std::sin(angle);
    return radius * std::cos(angle);
  }

 private:
  std::uint32_t word() {
    if (next_ == count_) {
      next_ = 0, count_ = kTwisterWords - (twister_.used < kTwisterWords ? twister_.used : 0);
      kernels().random_words(twister_, count_, words_);
    }
    return words_[next_++];
  }

  Twister& twister_;
  std::uint32_t words_[kTwisterWords];
  int next_ = 0, count_ = 0;
};

// Unlike the C library's `lgamma`, this writes to no global variable.
double log_factorial(double k) {
  static const auto small = [] {
    std::array<double, 64> table{};
    for (std::size_t i = 2; i < table.size(); ++i) table[i] = table[i - 1] + std::log(double(i));
    return table;
  }();
  if (0 <= k && k < small.size()) return small[static_cast<int>(k)];
  const double inverse = 1 / k, square = inverse * inverse;
  return (k + 0.5) * std::log(k) - k + 0.9189385332046728 +
         inverse * (1.0 / 12 - square * (1.0 / 360 - square / 1260));
}

double one_gamma(Source& source, std::optional<double>& spare, double shape) {
  if (shape < 1) {
    const double scale = std::pow(1 - source.uniform(), 1 / shape);
    return scale * one_gamma(source, spare, shape + 1);
  }
  const double centre = shape - 1.0 / 3, spread = 1 / std::sqrt(9 * centre);
  for (;;) {
    const double z = source.normal(spare), root = 1 + spread * z, cube = root * root * root;
    if (cube <= 0) continue;
    // The first test accepts most draws without a logarithm.
    const double u = 1 - source.uniform(), square = z * z;
    if (u < 1 - 0.0331 * square * square ||
        std::log(u) < square / 2 + centre * (1 - cube + std::log(cube)))
      return centre * cube;
  }
}

double one_poisson(Source& source, double rate) {
  if (rate < kFewEvents) {
    const double limit = std::exp(-rate);
    int events = 0;
    for (double product = source.uniform(); product > limit; product *= source.uniform()) ++events;
    return events;
  }
  const double b = 0.931 + 2.53 * std::sqrt(rate), a = 0.02483 * b - 0.059;
  const double squeeze = 0.9277 - 3.6224 / (b - 2);
  for (;;) {
    const double u = source.uniform() - 0.5, v = source.uniform(), margin = 0.5 - std::abs(u);
    const double k = std::floor((2 * a / margin + b) * u + rate + 0.43);
    if (margin >= 0.07 && v <= squeeze) return k;
    if (k < 0 || (margin < 0.013 && v > margin)) continue;
    const double height = 1.1239 + 1.1328 / (b - 3.4);
    if (std::log(v * height / (a / (margin * margin) + b)) <=
        k * std::log(rate) - rate - log_factorial(k))
      return k;
  }
}

double one_binomial(Source& source, double n, double p) {
  if (n * p < kFewEvents) {
    const double log_failure = std::log1p(-p);
    double successes = -1;
    for (double trials = 0; trials <= n; ++successes)
      trials += std::ceil(std::min(std::log(source.uniform()) / log_failure, 2 * n + 1));
    return successes;
  }
  const double deviation = std::sqrt(n * p * (1 - p)), b = 1.15 + 2.53 * deviation;
  const double a = 0.0248 * b + 0.01 * p - 0.0873, squeeze = 0.92 - 4.2 / b;
  for (;;) {
    const double u = source.uniform() - 0.5, v = source.uniform(), margin = 0.5 - std::abs(u);
    const double k = std::floor((2 * a / margin + b) * u + n * p + 0.5);
    if (!(0 <= k && k <= n)) continue;
    if (margin >= 0.07 && v <= squeeze) return k;
    const double height = (2.83 + 5.1 / b) * deviation, log_odds = std::log(p / (1 - p));
    const auto log_weight = [=](double successes) {
      return successes * log_odds - log_factorial(successes) - log_factorial(n - successes);
    };
    if (std::log(v * height / (a / (margin * margin) + b)) <=
        log_weight(k) - log_weight(std::floor((n + 1) * p)))
      return k;
  }
}

// A mean of zero, infinity or NaN is itself the result.
bool is_random(double mean) { return mean > 0 && std::isfinite(mean); }

template <class Weight>
bool is_distribution(const Weight* weights, Index count) {
  int is_wrong = 0, has_mass = 0;
  for (Index i = 0; i < count; ++i) {
    is_wrong |= !(weights[i] >= 0) | (weights[i] > std::numeric_limits<Weight>::max());
    has_mass |= weights[i] > 0;
  }
  return has_mass && !is_wrong;
}

// Each category waits an exponential time at the rate of its weight, and the first to finish wins.
template <class Weight>
Index one_category(Source& source, const Weight* weights, Index count) {
  Index fastest = 0;
  Weight record = -1;
  for (Index i = 0; i < count; ++i) {
    // The wait is at least `u`, which rules out most categories without a logarithm.
    const double u = source.uniform();
    if (weights[i] / static_cast<Weight>(u) <= record) continue;
    const Weight speed = weights[i] / static_cast<Weight>(-std::log1p(-u));
    if (speed > record) fastest = i, record = speed;
  }
  return fastest;
}

// Each result is convert(words), of as many words as it is wide.
template <class Result, class Convert>
void from_words(Twister& twister, Index count, Result* out, const Convert& convert) {
  constexpr Index kWordsEach = sizeof(Result) / sizeof(std::uint32_t), kAtOnce = 4096 / kWordsEach;
  std::uint32_t words[kAtOnce * kWordsEach];
  for (Index first = 0; first < count; first += kAtOnce) {
    const Index taken = std::min(kAtOnce, count - first);
    kernels().random_words(twister, taken * kWordsEach, words);
    for (Index i = 0; i < taken; ++i) out[first + i] = convert(words + i * kWordsEach);
  }
}

}  // namespace

void draw_uniforms(Twister& twister, Index count, float* out) {
  from_words(twister, count, out, [](const std::uint32_t* word) {
    return static_cast<std::int32_t>(*word & 0xffffff) * 0x1p-24f;
  });
}

void draw_uniforms(Twister& twister, Index count, double* out) {
  from_words(twister, count, out,
             [](const std::uint32_t* words) { return unit_from(words[0], words[1]); });
}

template <class Weight>
bool draw_categories(Twister& twister, const Weight* weights, Index rows, Index columns,
                     std::int64_t* out) {
  for (Index row = 0; row < rows; ++row)
    if (!is_distribution(weights + row * columns, columns)) return false;
  Source source(twister);
  for (Index row = 0; row < rows; ++row)
    out[row] = one_category(source, weights + row * columns, columns);
  return true;
}
template bool draw_categories(Twister&, const float*, Index, Index, std::int64_t*);
template bool draw_categories(Twister&, const double*, Index, Index, std::int64_t*);

void draw_normals(Twister& twister, std::optional<double>& spare_normal, Index count, double* out) {
  Source source(twister);
  for (Index i = 0; i < count; ++i) out[i] = source.normal<true>(spare_normal);
}

void draw_gammas(Twister& twister, std::optional<double>& spare_normal, const double* shapes,
                 Index count, double* out) {
  Source source(twister);
  for (Index i = 0; i < count; ++i)
    out[i] = is_random(shapes[i]) ? one_gamma(source, spare_normal, shapes[i]) : shapes[i];
}

void draw_poissons(Twister& twister, const double* rates, Index count, double* out) {
  Source source(twister);
  for (Index i = 0; i < count; ++i)
    out[i] = is_random(rates[i]) ? one_poisson(source, rates[i]) : rates[i];
}

void draw_binomials(Twister& twister, const double* trials, const double* probabilities,
                    Index count, double* out) {
  Source source(twister);
  for (Index i = 0; i < count; ++i) {
    const double mean = trials[i] * probabilities[i];
    out[i] = is_random(mean) ? one_binomial(source, trials[i], probabilities[i]) : mean;
  }
}

}  // namespace rushlight
