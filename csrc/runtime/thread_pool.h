// The one pool of threads that all kernels share.
#pragma once

#include "../kernels.h"

namespace rushlight {

using Task = void (*)(const void* context, Index index);

// Calls task(context, i) for every i below `count` and returns when all are done. The caller works
// too, and works alone if the pool is taken. The first exception from a task is rethrown here.
void run_tasks(Index count, Task task, const void* context);

void set_thread_count(int threads);

}  // namespace rushlight
