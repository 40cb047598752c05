// The extension module. Only rushlight._kernels imports it.
#include <nanobind/stl/string.h>

#include "../core/core.h"
#include "../runtime/memory.h"
#include "../runtime/thread_pool.h"
#include "along_axis.h"
#include "draws.h"
#include "elementwise.h"
#include "int8.h"
#include "job_log.h"
#include "norms.h"
#include "optimizers.h"
#include "products.h"
#include "reductions.h"
#include "sequences.h"
#include "sparse.h"
#include "windows.h"

namespace rushlight {

// Each of these is a translation unit of its own.
void bind_fft(nanobind::module_&);
void bind_linalg(nanobind::module_&);
void bind_probability(nanobind::module_&);
void bind_resampling(nanobind::module_&);
void bind_strided(nanobind::module_&);

namespace {

constexpr int kMostThreads = 1024;

PyDataMem_Handler numpy_allocator = {
    "rushlight",
    1,
    {
        nullptr,
        [](void*, size_t bytes) { return allocate(bytes); },
        [](void*, size_t count, size_t size) { return allocate_zeroed(count * size); },
        [](void*, void* data, size_t bytes) { return reallocate(data, bytes); },
        [](void*, void* data, size_t) { release(data); },
    },
};

// NumPy keeps its allocator in a context variable, so this affects the calling context alone.
void use_cached_memory() {
  const auto handler = nanobind::steal(PyCapsule_New(&numpy_allocator, "mem_handler", nullptr));
  if (!handler.is_valid() || !nanobind::steal(PyDataMem_SetHandler(handler.ptr())).is_valid()) {
    throw nanobind::python_error();
  }
}

// Overloads are tried in this order.
template <class... Stored>
void bind_typed(nanobind::module_& module) {
  ((bind_norms<Stored>(module), bind_optimizers<Stored>(module), bind_reductions<Stored>(module)),
   ...);
}

}  // namespace
}  // namespace rushlight

NB_MODULE(_native, module) {
  using namespace rushlight;
  if (PyArray_ImportNumPyAPI() < 0 || !core::bind(module.ptr())) throw nanobind::python_error();

  // A daemon thread that is in a kernel at exit never lets go of its function.
  nanobind::set_leak_warnings(false);

  module.def("instruction_sets", instruction_sets);
  module.def("select_instruction_set", select_instruction_set);
  module.def("set_thread_count", [](int threads) {
    require(threads >= 1, "the thread count must be positive");
    set_thread_count(std::min(threads, kMostThreads));
  });
  module.def("use_cached_memory", use_cached_memory);
  module.def("cached_bytes", cached_bytes);
  module.def("empty_cache", empty_cache);
  module.def("multiply_adds", [](Index rounds) { return kernels().multiply_adds(rounds); });

  bind_along_axis(module);
  bind_draws(module);
  bind_elementwise(module);
  bind_fft(module);
  bind_int8(module);
  bind_job_log(module);
  bind_linalg(module);
  bind_probability(module);
  bind_products(module);
  bind_resampling(module);
  bind_sequences<float>(module), bind_sequences<double>(module);
  bind_sparse(module);
  bind_strided(module);
  bind_typed<float, BFloat16, Float16, double>(module);
  bind_windows<float>(module), bind_windows<double>(module);
}
