// A model that decodes streams the same weights in the same order for each token, and between two
// products the memory lies idle while Python runs. So threads that wait for a job fetch into the
// cache what followed the latest weight the last time.
//
// A prefetch never faults, so an address may be stale or torn. A wrong guess only wastes the wait.
#pragma once

#include "../kernels.h"

namespace rushlight {

// A product has just read all of this memory.
void note_streamed(const void* start, Index bytes);

// Fetches a few more lines, and returns false if there are none to fetch.
bool read_ahead();

}  // namespace rushlight
