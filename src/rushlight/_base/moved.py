"""Where private modules have gone. A plain pickle names the module that defined each function and class in it."""

from __future__ import annotations

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

# Below `rushlight`: each module of a release that is no more, and those that now hold its names.
_HOMES = {
    "debug._anomaly": "autograd.anomaly_mode",
    "_core.device": "_base.devices",
    "_core.hooks": "_base.hooks",
    "_dtypes": "_base.dtypes",
    "_limits": "_base.limits",
    "_ops.activations": "_ops.pointwise.activations",
    "_ops.added_products": "_ops.linalg.addmm",
    "_ops.arithmetic": "_ops.pointwise.arithmetic",
    "_ops.array_api": "_ops.tensor.asarray",
    "_ops.attention": "_ops.nn.attention",
    "_ops.attributes": "_ops.tensor.attributes",
    "_ops.bilinear": "_ops.nn.bilinear",
    "_ops.calculus": "_ops.reduce.diff_trapezoid",
    "_ops.comparison": "_ops.pointwise.comparison",
    "_ops.contractions": "_ops.linalg.einsum",
    "_ops.conv_geometry": "_ops.nn.conv_geometry",
    "_ops.conversion": "_ops.tensor.conversion",
    "_ops.convolution": "_ops.nn.convolution",
    "_ops.copying": "_ops.tensor.copying",
    "_ops.counting": "_ops.reduce.unique_histogram",
    "_ops.creation": "_ops.tensor.creation",
    "_ops.ctc": "_ops.nn.ctc",
    "_ops.cumulative": "_ops.reduce.cumulative",
    "_ops.decompositions": "_ops.linalg.decompositions",
    "_ops.determinants": "_ops.linalg.determinants",
    "_ops.diagonals": "_ops.shape.diagonals",
    "_ops.dlpack": "_ops.tensor.dlpack",
    "_ops.draws": "_ops.random.distributions",
    "_ops.exchange": "_ops.tensor.memory_sharing _ops.tensor.dlpack",
    "_ops.exponential": "_ops.pointwise.exponential",
    "_ops.extremes": "_ops.reduce.min_max",
    "_ops.float_parts": "_ops.pointwise.float_parts",
    "_ops.foreach": "_ops.pointwise.foreach",
    "_ops.gather": "_ops.index.gather",
    "_ops.history": "_ops.tensor.autograd",
    "_ops.index_keys": "_ops.index.keys",
    "_ops.indexing": "_ops.index.getitem_setitem",
    "_ops.joining": "_ops.shape.cat_split",
    "_ops.least_squares": "_ops.linalg.least_squares",
    "_ops.legacy_types": "_ops.tensor.legacy_types",
    "_ops.logic": "_ops.pointwise.logic",
    "_ops.losses": "_ops.nn.losses",
    "_ops.masking": "_ops.index.masking",
    "_ops.matrices": "_ops.linalg.common",
    "_ops.matrix_functions": "_ops.linalg.matrix_functions",
    "_ops.matrix_methods": "_ops.linalg.older_forms",
    "_ops.matrix_norms": "_ops.linalg.matrix_norms",
    "_ops.matrix_results": "_ops.linalg.return_types",
    "_ops.normalization": "_ops.nn.normalization",
    "_ops.norms": "_ops.reduce.norms _ops.reduce.distances",
    "_ops.operators": "_ops.tensor.operators",
    "_ops.padding": "_ops.shape.padding",
    "_ops.patches": "_ops.nn.fold_unfold",
    "_ops.pickled_state": "_ops.tensor.pickled_state",
    "_ops.piecewise_activations": "_ops.pointwise.piecewise_activations",
    "_ops.pooling": "_ops.nn.pooling",
    "_ops.printing": "_ops.tensor.printing",
    "_ops.products": "_ops.linalg.matmul",
    "_ops.protocols": "_ops.tensor.protocols",
    "_ops.quantiles": "_ops.reduce.quantiles",
    "_ops.rearranging": "_ops.shape.flip_roll_repeat",
    "_ops.recurrent": "_ops.nn.recurrent",
    "_ops.reductions": "_ops.reduce.sum_mean",
    "_ops.rejection": "_ops.random.gamma_poisson",
    "_ops.results": "_ops.return_types",
    "_ops.rounding": "_ops.pointwise.rounding",
    "_ops.sampling": "_ops.random.rand_randn",
    "_ops.scattering": "_ops.index.scatter",
    "_ops.searching": "_ops.reduce.searching",
    "_ops.shapes": "_ops.shape.views",
    "_ops.shuffles": "_ops.shape.pixel_shuffles",
    "_ops.similarity": "_ops.nn.similarity",
    "_ops.slices": "_ops.index.index_select_add",
    "_ops.smooth_activations": "_ops.pointwise.smooth_activations",
    "_ops.softmax": "_ops.nn.softmax",
    "_ops.solvers": "_ops.linalg.solvers",
    "_ops.sorting": "_ops.reduce.sorting",
    "_ops.special_functions": "_ops.pointwise.special_functions",
    "_ops.stacking": "_ops.shape.stacking",
    "_ops.statistics": "_ops.reduce.variance",
    "_ops.storage": "_ops.tensor.as_strided_resize",
    "_ops.ternary": "_ops.pointwise.addcmul_lerp",
    "_ops.trigonometry": "_ops.pointwise.trigonometry",
    "_ops.vector_products": "_ops.linalg.vector_products",
    "debug._findings": "debug._explain.findings",
    "debug._trace": "debug._graph.trace",
}


class _MovedModules:
    """The finder and the loader of those modules."""

    def find_spec(self, name: str, _path: object, _target: ModuleType | None = None) -> ModuleSpec | None:
        package, _, rest = name.partition(".")
        return ModuleSpec(name, self) if package == "rushlight" and rest in _HOMES else None  # type: ignore[arg-type]

    def create_module(self, _spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        for home in _HOMES[module.__name__.partition(".")[2]].split():
            found = vars(importlib.import_module(f"rushlight.{home}"))
            vars(module).update({name: value for name, value in found.items() if not name.startswith("__")})


sys.meta_path.append(_MovedModules())
