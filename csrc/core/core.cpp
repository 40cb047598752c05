// The table of fast paths. _kernels/fast_paths.py explains them.
//
// This unit is compiled without exceptions. Python before 3.14 ends a daemon thread at exit by
// unwinding its stack, and no `Ref` may then be released, as the thread does not hold the GIL.
#include "core.h"

#include "arguments.h"
#include "arrays.h"
#include "elementwise.h"
#include "engine.h"
#include "gate.h"
#include "parameters.h"
#include "writes.h"

namespace rushlight::core {
namespace {

using Attempt = PyObject* (*)(const Call&);

// By the qualified name of the Python function.
constexpr std::pair<const char*, Attempt> kFastPaths[] = {
    {"empty", empty},
    {"cast", cast},
    {"contiguous", contiguous},
    {"empty_like", empty_like},
    {"copy_into", copy_into},
    {"has_typed_kernels", has_typed_kernels},
    {"address", address},
    {"matmul", matmul},
    {"_by_runs", by_runs},
    {"_joined_by_numpy", joined_by_numpy},
    {"require_tensor", require_tensor},
    {"require_tensors", require_tensors},
    {"check_tensor_list", check_tensor_list},
    {"_check_operands", check_operands},
    {"require_same_type", require_same_type},
    {"common_type", common_type},
    {"checked_number", checked_number},
    {"number_as_array", checked_number},
    {"integers", integers},
    {"new_shape", new_shape},
    {"axis_of", axis_of},
    {"axes_of", axes_of},
    {"check_broadcasts_to", check_broadcasts_to},
    {"broadcast_shapes_of", broadcast_shapes_of},
    {"plain_key", plain_key},
    {"into_out", into_out},
    {"check_writable", check_writable},
    {"check_no_overlap", check_no_overlap},
    {"commit", commit},
    {"write", write},
    {"wrap", wrap},
    {"wrap_shared", wrap_shared},
    {"settle", settle},
    {"view_of", view_of},
    {"is_strided", is_strided},
    {"Tensor.shape", shape},
    {"Tensor.ndim", ndim},
    {"Size.__getitem__", size_at},
    {"like_operands", like_operands},
    {"compute", compute},
    {"edge_of", edge_of},
    {"needs_grad", needs_grad},
    {"record", record},
    {"record_jointly", record_jointly},
    {"Node._restore", restore},
    {"RuleNode._backward", apply_rules},
    {"_search", search},
    {"_add_in_place", add_in_place},
    {"BackwardPass._visit", visit},
    {"Module.__getattr__", member_of_module},
    {"_accumulate", accumulate},
    {"ElementwiseOptimizer._rule_arguments", rule_arguments},
    {"_in_memory_order", in_memory_order},
};

bool are_bound = false, are_wanted = true;

struct FastPath : Callable {
  Attempt attempt;
};

PyObject* call_fast_path(PyObject* self, PyObject* const* args, size_t flagged_count,
                         PyObject* keywords) {
  const FastPath& path = *reinterpret_cast<FastPath*>(self);
  PyObject* function = path.fields[0];
  if (are_bound && are_wanted) {
    const Call call{PyFunction_GET_GLOBALS(function), args, PyVectorcall_NARGS(flagged_count),
                    keywords};
    PyObject* result = path.attempt(call);
    if (result != kDeclined || PyErr_Occurred()) return result;
  }
  return PyObject_Vectorcall(function, args, flagged_count, keywords);
}

PyObject* new_fast_path(PyTypeObject* type, PyObject* args, PyObject*) {
  PyObject* function;
  if (!PyArg_ParseTuple(args, "O!", &PyFunction_Type, &function)) return nullptr;
  PyObject* own = reinterpret_cast<PyFunctionObject*>(function)->func_qualname;
  for (const auto& [name, attempt] : kFastPaths) {
    if (PyUnicode_CompareWithASCIIString(own, name) != 0) continue;
    auto* path = reinterpret_cast<FastPath*>(type->tp_alloc(type, 0));
    if (path == nullptr) return nullptr;
    path->vectorcall = call_fast_path, path->attempt = attempt;
    path->fields[0] = Py_NewRef(function);
    return reinterpret_cast<PyObject*>(path);
  }
  return PyErr_Format(PyExc_LookupError, "there is no fast path for %U", own);
}

PyObject* bind_fast_path(PyObject* self, PyObject* instance, PyObject*) {
  return instance == nullptr || instance == Py_None ? Py_NewRef(self)
                                                    : PyMethod_New(self, instance);
}

PyObject* describe_fast_path(PyObject* self) {
  return PyObject_Repr(reinterpret_cast<FastPath*>(self)->fields[0]);
}

PyObject* take_classes(PyObject*, PyObject* names) {
  are_bound = PyDict_Check(names) && bind_classes(names);
  if (are_bound) Py_RETURN_NONE;
  return PyErr_Format(PyExc_ImportError,
                      "rushlight's extension was built from other sources; reinstall it");
}

PyObject* use_fast_paths(PyObject*, PyObject* flag) {
  are_wanted = flag == Py_True;
  Py_RETURN_NONE;
}

}  // namespace

bool bind(PyObject* module) {
  static PyMethodDef functions[] = {
      {"bind_classes", take_classes, METH_O, nullptr},
      {"use_fast_paths", use_fast_paths, METH_O, nullptr},
      {},
  };
  const auto add = [&](const char* name, const Ref& type) {
    return PyModule_AddObjectRef(module, name, type) == 0;
  };
  extension = Py_NewRef(module);
  return PyArray_ImportNumPyAPI() == 0 && PyModule_AddFunctions(module, functions) == 0 &&
         add("Gate", gate_type("rushlight._kernels._native.Gate", false)) &&
         add("MethodGate", gate_type("rushlight._kernels._native.MethodGate", true)) &&
         add("FastPath", callable_type("rushlight._kernels._native.FastPath", sizeof(FastPath),
                                       true, new_fast_path, bind_fast_path, describe_fast_path));
}

}  // namespace rushlight::core
