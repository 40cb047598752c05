// Which compilation of the kernels runs on this CPU.
#pragma once

#include <string>
#include <vector>

#include "kernels.h"

namespace rushlight {

// The instruction sets that were built and that this CPU can run, from the slowest to the fastest.
std::vector<std::string> instruction_sets();

// Throws std::invalid_argument unless `name` is one of instruction_sets().
void select_instruction_set(const std::string& name);

const Kernels& kernels();

}  // namespace rushlight
