"""`fit` and `evaluate` are `forelook train` and `forelook eval`, for videos that a program holds."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, TypeAlias

from . import _native
from .errors import Error, FileMissingError, InvalidOptionError

PathLike: TypeAlias = str | os.PathLike[str]
Videos: TypeAlias = PathLike | Mapping[str, Any]
Labels: TypeAlias = PathLike | Iterable[Sequence[Any] | Mapping[str, Any]]


def fit(
    videos: Videos,
    labels: Labels | None = None,
    *,
    out: PathLike,
    fps: float | None = None,
    color: Literal["rgb", "bgr"] = "rgb",
    backbone: PathLike | None = None,
    settings: Mapping[str, float | bool] | None = None,
    seed: int = 0,
) -> dict[str, Any]:
    """Learns a task, writes an ordinary model file to `out`, and gives `train`'s JSON record.

    The recipe is `fit`: the memory, the follower and the checks of the picture. It leaves out the
    learnt encoder, which needs libtorch. `settings` changes its keys, as in `{"horizon_s": 2}`.

    `videos` is a dataset folder, or maps each video's name to its frames at `fps`. Those are an
    array of features, [frames, dim], or any iterable of uint8 pictures, which is read only once.
    `backbone` is the name or path of what turns pictures into features.

    `labels` is a CSV file, or rows of (video, start_s, end_s, verb, noun) as tuples or dicts, with
    a `split` on all or none. With none, whole videos are set aside for val and test.
    """
    changes = [f"{key}={str(value).lower()}" for key, value in (settings or {}).items()]
    arguments = ["train", "--config=fit", f"--out={os.fspath(out)}", f"--seed={seed}"]
    arguments += [f"--set={change}" for change in changes]
    if not isinstance(videos, Mapping):
        if labels is not None:
            raise InvalidOptionError("a dataset folder has its own labels.csv. Give no `labels`.")
        return _on_folder(arguments, videos, fps, backbone)

    # NumPy is imported only now, since it takes longer than all the rest of the package.
    from . import _folders

    # This is refused before the long work of extraction.
    if not Path(out).parent.is_dir():
        raise FileMissingError(f"{Path(out).parent}: there is no such folder. Make it first.")
    with _temporary_dataset() as folder:
        if isinstance(labels, str | os.PathLike):
            _native.labels_of(labels, [])
            shutil.copyfile(labels, folder / "labels.csv")
        else:
            _folders.write_labels(folder, map(_folders.cells_of, _given(labels)))
        choice = None if backbone is None else os.fspath(backbone)
        _folders.write_videos(
            folder, videos, fps, color, lambda: _native.Extractor(None, choice, changes)
        )
        return _on_folder(arguments, folder)


def evaluate(
    model: PathLike,
    videos: Videos,
    labels: Labels | None = None,
    *,
    fps: float | None = None,
    color: Literal["rgb", "bgr"] = "rgb",
    backbone: PathLike | None = None,
    split: Literal["train", "val", "test"] | None = None,
    streaming: bool = False,
    clean_only: bool = False,
) -> dict[str, Any]:
    """Scores a model, clean and under corruption, and gives `eval`'s JSON record.

    `videos` and `labels` are as for `fit`. Of a dataset folder, `split` is scored: by default the
    test split. Of videos that are given by name, every label is. `streaming` plays whole videos,
    and adds the figures of the follower.
    """
    arguments = ["eval", f"--model={os.fspath(model)}"]
    arguments += ["--streaming"] * streaming + ["--clean-only"] * clean_only
    if not isinstance(videos, Mapping):
        if labels is not None:
            if not isinstance(labels, str | os.PathLike):
                raise TypeError("the labels of a path cannot be rows. Give a CSV file.")
            arguments.append(f"--labels={os.fspath(labels)}")
        return _on_folder([*arguments, f"--split={split or 'test'}"], videos, fps, backbone)
    if split is not None:
        raise InvalidOptionError("`split` is only for a dataset folder. Give just its videos.")

    from . import _folders

    if isinstance(labels, str | os.PathLike):
        labels = _native.labels_of(labels, list(videos))
    rows = [[*_folders.cells_of(row)[:5], "test"] for row in _given(labels)]
    choice = None if backbone is None else os.fspath(backbone)
    with _temporary_dataset() as folder:
        _folders.write_labels(folder, rows)
        _folders.write_videos(
            folder, videos, fps, color, lambda: _native.Extractor(model, choice, [])
        )
        return _on_folder(arguments, folder)


def _given(labels: Iterable[Any] | None) -> Iterable[Any]:
    if labels is None:
        raise InvalidOptionError("the videos have no labels. Give `labels`.")
    return labels


def _on_folder(
    arguments: list[str],
    folder: PathLike,
    fps: float | None = None,
    backbone: PathLike | None = None,
) -> dict[str, Any]:
    flags = {"data": folder, "fps": fps, "backbone": backbone}
    given = [f"--{flag}={value}" for flag, value in flags.items() if value is not None]
    record: dict[str, Any] = json.loads(_native.call(arguments + given))
    return record


@contextmanager
def _temporary_dataset() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="forelook-") as folder:
        try:
            yield Path(folder)
        except Error as error:
            # The folder is about to go, and its name would only mislead.
            message = str(error).replace(folder + os.sep, "").replace(folder, "the videos")
            raise type(error)(message) from None
