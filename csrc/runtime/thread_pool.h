// The one pool of threads that all kernels share.
#pragma once

#include "../kernels.h"

namespace rushlight {

struct Chunk;

// One thread's way into the tasks of a job.
class Tasks {
 public:
  Tasks(Chunk* chunks, int count, int own);
  // The index of a task that no thread has had yet, or -1 if there is none.
  Index take();

 private:
  Chunk* chunks_;
  int count_, current_, exhausted_;
};

using Work = void (*)(const void* context, Tasks& tasks);

// Calls work(context, tasks) on each thread, to take the indices below `count`, and returns when
// all are done. The caller works too, and works alone if the pool is taken. The first exception
// is rethrown here.
void run_tasks(Index count, Work work, const void* context);

void set_thread_count(int threads);
// Only a cut that sums nothing may depend on it.
int thread_count();

}  // namespace rushlight
