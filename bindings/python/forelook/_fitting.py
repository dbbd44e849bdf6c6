"""`fit` and `evaluate` are `forelook train` and `forelook eval`, for videos that a program holds."""

import json
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypeGuard

from . import _native
from ._labels import write_labels
from .errors import Error, FileMissingError, InvalidOptionError

PathLike: TypeAlias = str | os.PathLike[str]
Videos: TypeAlias = PathLike | Mapping[str, Any]
Labels: TypeAlias = PathLike | Iterable[Sequence[Any] | Mapping[str, Any]]

# The commands' messages name flags, which are arguments here.
FLAG = re.compile(r"(?<!\S)--(set|split|fps|out|labels|backbone)(?![\w-])")


def fit(
    videos: Videos,
    labels: Labels | None = None,
    *,
    out: PathLike,
    fps: float | None = None,
    color: Literal["rgb", "bgr"] = "rgb",
    backbone: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> dict[str, Any]:
    """Learns a task, writes an ordinary model file to `out`, and gives `train`'s JSON record.

    The recipe is `fit`: the memory, the follower and the checks of the picture. It leaves out the
    learnt encoder, which needs libtorch. `settings` changes its keys, as in `{"horizon_s": 2}`.

    `videos` is a dataset folder, or maps each video's name to its frames at `fps`. Those are an
    array of features, [frames, dim], or any iterable of uint8 pictures, which is read only once.
    `backbone` is the name or path of what turns pictures into features.

    `labels` is a CSV file, a DataFrame, or rows of (video, start_s, end_s, verb, noun) as tuples or
    dicts. Those of other videos are left out, with a warning. Give a `split` on all or none. With
    none, whole videos are set aside for val and test.
    """
    changes = [f"{key}={str(value).lower()}" for key, value in (settings or {}).items()]
    arguments = ["train", "--config=fit", f"--out={os.fspath(out)}", f"--seed={seed}"]
    arguments += [f"--set={change}" for change in changes]
    if _is_folder(videos):
        if labels is not None:
            raise InvalidOptionError("a dataset folder has its own labels.csv. Give no `labels`.")
        return _on_folder(arguments, videos, fps, backbone)

    # This is refused before the long work of extraction.
    if not Path(out).parent.is_dir():
        raise FileMissingError(f"{Path(out).parent}: there is no such folder. Make it first.")
    choice = None if backbone is None else os.fspath(backbone)
    load_extractor = partial(_native.Extractor, None, choice, changes)
    with _dataset(videos, labels, fps, color, load_extractor, are_all_test=False) as folder:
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
    """Scores a model, clean and under corruption, and gives `eval`'s JSON record, in percent.

    `videos` and `labels` are as for `fit`. Of a dataset folder, `split` is scored: by default the
    test split. Of videos that are given by name, every label is. `streaming` plays whole videos,
    and adds the figures of the follower.
    """
    arguments = ["eval", f"--model={os.fspath(model)}"]
    arguments += ["--streaming"] * streaming + ["--clean-only"] * clean_only
    if _is_folder(videos):
        if labels is not None:
            if not isinstance(labels, str | os.PathLike):
                raise TypeError("the labels of a path cannot be rows. Give a CSV file.")
            arguments.append(f"--labels={os.fspath(labels)}")
        return _on_folder([*arguments, f"--split={split or 'test'}"], videos, fps, backbone)
    if split is not None:
        raise InvalidOptionError("`split` is only for a dataset folder. Give just its videos.")

    choice = None if backbone is None else os.fspath(backbone)
    load_extractor = partial(_native.Extractor, model, choice, [])
    with _dataset(videos, labels, fps, color, load_extractor, are_all_test=True) as folder:
        return _on_folder(arguments, folder)


def _is_folder(videos: object) -> TypeGuard[PathLike]:
    if not isinstance(videos, str | os.PathLike | Mapping):
        given = type(videos).__name__
        raise TypeError(f"`videos` cannot be {given}. Give a dict of names and frames, or a path.")
    return not isinstance(videos, Mapping)


def _on_folder(
    arguments: list[str],
    folder: PathLike,
    fps: float | None = None,
    backbone: PathLike | None = None,
) -> dict[str, Any]:
    flags = {"data": folder, "fps": fps, "backbone": backbone}
    given = [f"--{flag}={value}" for flag, value in flags.items() if value is not None]
    try:
        record: dict[str, Any] = json.loads(_native.call(arguments + given))
    except Error as error:
        raise type(error)(_in_pythons_terms(str(error))) from None
    return record


def _in_pythons_terms(message: str) -> str:
    return FLAG.sub(r"`\1`", message).replace("`set`", "`settings`")


@contextmanager
def _dataset(
    videos: Any,
    labels: Labels | None,
    fps: float | None,
    color: str,
    load_extractor: Callable[[], _native.Extractor],
    *,
    are_all_test: bool,
) -> Iterator[Path]:
    """Gives a temporary dataset folder. The labels are checked before any frame is read."""
    # NumPy is imported only now, since it takes longer than all the rest of the package.
    from ._folders import check_videos, write_videos

    fps = check_videos(videos, fps)
    with tempfile.TemporaryDirectory(prefix="forelook-") as name:
        folder = Path(name)
        try:
            write_labels(folder, labels, list(videos), are_all_test=are_all_test)
            write_videos(folder, videos, fps, color, load_extractor)
            yield folder
        except Error as error:
            # The folder is about to go, and its name and its lines would only mislead.
            own_labels = re.escape(str(folder / "labels.csv")) + r"(: line \d+)?"
            message = re.sub(own_labels, "labels", _in_pythons_terms(str(error)))
            message = message.replace(name + os.sep, "").replace(name, "the videos")
            raise type(error)(message) from None
