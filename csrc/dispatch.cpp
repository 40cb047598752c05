#include "dispatch.h"

#include <atomic>
#include <stdexcept>
#include <utility>

namespace rushlight {
namespace {

std::atomic<const Kernels*> selected{&baseline::table};

std::vector<std::pair<std::string, const Kernels*>> usable_tables() {
  std::vector<std::pair<std::string, const Kernels*>> tables{{"baseline", &baseline::table}};
#ifdef RUSHLIGHT_X86
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return tables;
#ifdef RUSHLIGHT_TEST_16_LANES
  tables.emplace_back("lanes16", &lanes16::table);
#endif
  tables.emplace_back("avx2", &avx2::table);
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) {
    tables.emplace_back("avx512", &avx512::table);
  }
#endif
  return tables;
}

}  // namespace

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const auto& [name, table] : usable_tables()) names.push_back(name);
  return names;
}

void select_instruction_set(const std::string& wanted) {
  for (const auto& [name, table] : usable_tables()) {
    if (name != wanted) continue;
    selected = table;
    return;
  }
  throw std::invalid_argument("this CPU cannot run the '" + wanted + "' kernels");
}

const Kernels& kernels() { return *selected; }

}  // namespace rushlight
