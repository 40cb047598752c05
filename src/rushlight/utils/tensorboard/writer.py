"""Logs for TensorBoard."""

from __future__ import annotations

import itertools
import os
import time
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from ..._dtypes import bfloat16
from ..._tensor import Tensor
from ...nn import Module
from ._graph import graph_of
from ._library import drain, proto, tensorboardX

__all__ = ["SummaryWriter"]

_files = itertools.count()


def _unique(suffix: str) -> str:
    """tensorboardX names a file by the second, and would overwrite one that was started in the same second."""
    return f".{os.getpid()}.{next(_files)}{suffix}"


def _plain(value: Any) -> Any:
    """Tensors as numbers or arrays, also inside lists and dicts."""
    if isinstance(value, Tensor):
        return (value.float() if value.dtype is bfloat16 else value).numpy(force=True) if value.ndim else value.item()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value


class SummaryWriter:
    """Writes event files into `log_dir`, which by default is a new folder under `runs`."""

    def __init__(
        self,
        log_dir: str | os.PathLike[str] | None = None,
        comment: str = "",
        purge_step: int | None = None,
        max_queue: int = 10,
        flush_secs: float = 120,
        filename_suffix: str = "",
    ) -> None:
        self._writer = tensorboardX.SummaryWriter(
            log_dir and os.fspath(log_dir), comment, purge_step, max_queue, flush_secs, _unique(filename_suffix)
        )
        self.log_dir = log_dir or self._writer.logdir
        self.purge_step, self.max_queue, self.flush_secs = purge_step, max_queue, flush_secs
        self.filename_suffix = filename_suffix

    def _add(self, kind: str, *arguments: Any, **named: Any) -> None:
        getattr(self._writer, f"add_{kind}")(*_plain(arguments), **_plain(named))

    def _get_file_writer(self) -> Any:
        return self._writer._get_file_writer()

    file_writer = property(_get_file_writer)

    def get_logdir(self) -> str | os.PathLike[str]:
        """The folder of the event files."""
        return self.log_dir

    def add_scalar(
        self,
        tag: str,
        scalar_value: Any,
        global_step: int | None = None,
        walltime: float | None = None,
        new_style: bool = False,
        double_precision: bool = False,
    ) -> None:
        """Log one number. With `new_style` it is stored as a tensor, which may have `double_precision`."""
        if not new_style:
            return self._add("scalar", tag, scalar_value, global_step, walltime)
        summary = proto("summary").Summary()
        entry = summary.value.add(tag=tag)
        entry.metadata.plugin_data.plugin_name = "scalars"
        entry.tensor.dtype = "DT_DOUBLE" if double_precision else "DT_FLOAT"
        (entry.tensor.double_val if double_precision else entry.tensor.float_val).append(float(scalar_value))
        self.file_writer.add_summary(summary, _plain(global_step), walltime)
        return None

    def add_scalars(
        self,
        main_tag: str,
        tag_scalar_dict: Mapping[str, Any],
        global_step: int | None = None,
        walltime: float | None = None,
    ) -> None:
        """Log several numbers for one chart."""
        self._add("scalars", main_tag, tag_scalar_dict, global_step, walltime)

    def add_hparams(
        self,
        hparam_dict: Mapping[str, Any],
        metric_dict: Mapping[str, Any],
        hparam_domain_discrete: None = None,
        run_name: str | None = None,
        global_step: int | None = None,
    ) -> None:
        """Log a run's settings and its results."""
        if hparam_domain_discrete:
            raise NotImplementedError(f"hparam_domain_discrete is not supported, but got {hparam_domain_discrete!r}")
        if not isinstance(hparam_dict, Mapping) or not isinstance(metric_dict, Mapping):
            raise TypeError(f"add_hparams takes two dicts, but got {hparam_dict!r} and {metric_dict!r}")
        summaries = tensorboardX.summary.hparams(_plain(hparam_dict), _plain(metric_dict))
        # tensorboardX's own method would leave out the `_unique` suffix.
        with SummaryWriter(os.path.join(self.log_dir, run_name or str(time.time()))) as run:
            for summary in summaries:
                run.file_writer.add_summary(summary)
            for name, value in metric_dict.items():
                run.add_scalar(name, value, global_step)

    def add_histogram(
        self,
        tag: str,
        values: Any,
        global_step: int | None = None,
        bins: Any = "tensorflow",
        walltime: float | None = None,
        max_bins: int | None = None,
    ) -> None:
        """Log the distribution of some values."""
        self._add("histogram", tag, values, global_step, bins, walltime, max_bins)

    def add_image(
        self,
        tag: str,
        img_tensor: Any,
        global_step: int | None = None,
        walltime: float | None = None,
        dataformats: str = "CHW",
    ) -> None:
        """Log an image of bytes, or of floats from 0 to 1. This needs Pillow."""
        self._add("image", tag, img_tensor, global_step, walltime, dataformats)

    def add_images(
        self,
        tag: str,
        img_tensor: Any,
        global_step: int | None = None,
        walltime: float | None = None,
        dataformats: str = "NCHW",
    ) -> None:
        """Log a batch of images as a grid."""
        self._add("images", tag, np.asarray(_plain(img_tensor)), global_step, walltime, dataformats)

    def add_image_with_boxes(
        self,
        tag: str,
        img_tensor: Any,
        box_tensor: Any,
        global_step: int | None = None,
        walltime: float | None = None,
        rescale: float = 1,
        dataformats: str = "CHW",
        labels: Sequence[str] | None = None,
    ) -> None:
        """Log an image with boxes (x1, y1, x2, y2) drawn on it."""
        given = tag, img_tensor, box_tensor, global_step, walltime, dataformats, labels
        self._add("image_with_boxes", *given, rescale=rescale)

    def add_figure(
        self, tag: str, figure: Any, global_step: int | None = None, close: bool = True, walltime: float | None = None
    ) -> None:
        """Log a Matplotlib figure, or a list of them."""
        self._add("figure", tag, figure, global_step, close, walltime)

    def add_video(
        self, tag: str, vid_tensor: Any, global_step: int | None = None, fps: float = 4, walltime: float | None = None
    ) -> None:
        """Log clips (N, T, C, H, W). This needs MoviePy."""
        self._add("video", tag, vid_tensor, global_step, fps, walltime)

    def add_audio(
        self,
        tag: str,
        snd_tensor: Any,
        global_step: int | None = None,
        sample_rate: int = 44100,
        walltime: float | None = None,
    ) -> None:
        """Log one channel of samples from -1 to 1. This needs soundfile."""
        self._add("audio", tag, np.squeeze(_plain(snd_tensor)), global_step, sample_rate, walltime)

    def add_text(
        self, tag: str, text_string: str, global_step: int | None = None, walltime: float | None = None
    ) -> None:
        """Log text, which TensorBoard shows as Markdown."""
        self._add("text", tag, text_string, global_step, walltime)

    def add_graph(
        self,
        model: Module,
        input_to_model: Any = None,
        verbose: bool = False,
        use_strict_trace: bool = True,  # noqa: ARG002 - it chooses which outputs TorchScript refuses, and we refuse none
    ) -> None:
        """Log the differentiable ops that a model runs on an example input."""
        graph = graph_of(model, input_to_model)
        if verbose:
            print(graph)
        self.file_writer.add_event(proto("event").Event(graph_def=graph.SerializeToString()))

    def add_embedding(
        self,
        mat: Any,
        metadata: Any = None,
        label_img: Any = None,
        global_step: int | None = None,
        tag: str = "default",
        metadata_header: Sequence[str] | None = None,
    ) -> None:
        """Log the rows of a matrix as points for the projector, each with a label or an image."""
        self._add("embedding", mat, metadata, label_img, global_step, tag, metadata_header)

    def add_pr_curve(
        self,
        tag: str,
        labels: Any,
        predictions: Any,
        global_step: int | None = None,
        num_thresholds: int = 127,
        weights: Any = None,
        walltime: float | None = None,
    ) -> None:
        """Log precision against recall, from binary labels and probabilities."""
        self._add("pr_curve", tag, labels, predictions, global_step, num_thresholds, weights, walltime)

    def add_mesh(
        self,
        tag: str,
        vertices: Any,
        colors: Any = None,
        faces: Any = None,
        config_dict: Mapping[str, Any] | None = None,
        global_step: int | None = None,
        walltime: float | None = None,
    ) -> None:
        """Log a batch of point clouds or meshes."""
        self._add("mesh", tag, vertices, colors, faces, config_dict, global_step, walltime)

    def add_custom_scalars(self, layout: Mapping[str, Any]) -> None:
        """Group scalars into charts: `{category: {title: ["Multiline" or "Margin", tags]}}`."""
        self._add("custom_scalars", layout)

    def flush(self) -> None:
        """Write the waiting events to the files."""
        for writer in (self._writer.all_writers or {}).values():
            drain(writer.event_writer)

    def close(self) -> None:
        """Flush and close the files. Logging more starts a new one."""
        self._writer.close()
        self._writer._filename_suffix = _unique(self.filename_suffix)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
