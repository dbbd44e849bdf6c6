"""`fit` and `evaluate` give what `train` and `eval` do, and say what is wrong with their inputs."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import command, play, run, task, write_dataset

import forelook
from forelook import errors


def test_features_give_the_model_that_train_does_and_run_opens_it(tmp_path):
    videos, labels = task()
    record = forelook.fit(videos, labels, out="fitted", fps=4)
    assert record["settings"]["encoder"] is False
    data = write_dataset(tmp_path / "data", videos, labels)
    command("train", "--data", data, "--out", "trained")
    forelook.fit(data, out="of-folder")
    forelook.fit(videos, data / "labels.csv", out="of-file", fps=4)

    source = data / "features/v0.npy"
    expected = run(source, "trained")
    for model in ["fitted", "of-folder", "of-file"]:
        assert play(forelook.Engine(model), videos["v0"]) == run(source, model) == expected
    assert (
        forelook.evaluate("fitted", data) == command("eval", "--data", data, "--model", "fitted")[0]
    )


def test_pictures_are_learnt_from_a_generator_and_every_given_label_is_scored(tmp_path):
    videos, labels = task(as_pictures=True)
    data = write_dataset(tmp_path / "data", videos, labels)
    held_out = {"v5": videos.pop("v5")}
    rows = [dict(zip(COLUMNS, row, strict=True)) for row in labels if row[0] in videos]
    # Each picture comes twice and in BGR, as from OpenCV at 8 fps.
    once = {name: (it[..., ::-1] for it in all.repeat(2, 0)) for name, all in videos.items()}
    options = {"backbone": "thumbnail", "settings": {"test_fraction": 0}}
    forelook.fit(once, rows, out="fitted", fps=8, color="bgr", **options)

    with pytest.warns(UserWarning, match="left out: v0, v1, v2, v3, v4"):
        scores = forelook.evaluate("fitted", held_out, data / "labels.csv", fps=4, clean_only=True)
    # A guess among the three actions scores 33.
    assert scores["clips"] == 11 and scores["conditions"]["clean"]["top1"] > 80
    expected = run(data / "videos/v5", "fitted", "--fps", 4)
    assert play(forelook.Engine("fitted"), held_out["v5"]) == expected


VIDEOS, LABELS = task(3)
COLUMNS = ["video", "start_s", "end_s", "verb", "noun"]


def as_file(rows):
    pd.DataFrame(rows, columns=COLUMNS).to_csv("labels.csv")
    return "labels.csv"


@pytest.mark.parametrize(
    "form",
    [
        list,
        as_file,
        lambda rows: pd.read_csv(as_file(rows)),
        lambda rows: pd.read_csv(as_file(rows)).convert_dtypes()[COLUMNS].itertuples(index=False),
    ],
)
def test_each_form_of_labels_may_lack_a_noun_and_name_a_video_that_is_held_out(form):
    videos, labels = task(4)
    labels = [(*row[:4], None if row[4] == "cup" else row[4]) for row in labels]
    held_out = {"v3": videos.pop("v3")}
    with pytest.warns(UserWarning, match="left out: v3$") as caught:
        forelook.fit(videos, form(labels), out="fitted", fps=4)
    assert caught[0].filename == __file__
    assert sorted(forelook.Engine("fitted").nouns) == ["", "<script>", '=a, "b"']
    with pytest.warns(UserWarning, match="left out: v0, v1, v2$"):
        assert forelook.evaluate("fitted", held_out, form(labels), fps=4)["clips"] == 11


@pytest.mark.filterwarnings("ignore:the labels of videos")
@pytest.mark.parametrize(
    ("changes", "kind", "words"),
    [
        ({"fps": None}, errors.InvalidOptionError, "`fps`"),
        ({"labels": None}, errors.InvalidOptionError, "`labels`"),
        ({"labels": "absent.csv"}, FileNotFoundError, "absent.csv"),
        ({"labels": [("v0", 1, 2, "cut")]}, errors.InvalidOptionError, "noun"),
        ({"labels": [("v0", "soon", 2, "cut", "cup")]}, forelook.Error, "labels[0]: `start_s`"),
        ({"videos": {**VIDEOS, "v9": VIDEOS["v0"]}}, errors.InvalidOptionError, "`v9`"),
        ({"videos": list(VIDEOS.values())}, TypeError, "dict"),
        ({"videos": {"../v0": VIDEOS["v0"]}}, errors.InvalidOptionError, "../v0"),
        ({"videos": {"v0": "v0.mp4"}}, TypeError, "path"),
        ({"videos": {**VIDEOS, "v1": np.ones((144, 9))}}, forelook.Error, "v1"),
        ({"videos": {"v0": [None]}, "backbone": "thumbnail"}, TypeError, "NoneType"),
        ({"videos": {"v0": []}, "backbone": "thumbnail"}, errors.InvalidOptionError, "no frames"),
        ({"settings": {"horizon": 2}}, forelook.Error, "`settings`: unknown key"),
        ({"out": "absent/fitted"}, FileNotFoundError, "absent"),
    ],
)
def test_bad_input_names_its_cause_and_leaves_the_old_model(changes, kind, words):
    Path("fitted").write_text("the old model")
    with pytest.raises(kind) as raised:
        forelook.fit(**{"videos": VIDEOS, "labels": LABELS, "out": "fitted", "fps": 4, **changes})
    assert words in str(raised.value) and "forelook-" not in str(raised.value)
    assert Path("fitted").read_text() == "the old model"


def test_an_exception_in_the_callers_frames_reaches_the_caller():
    def frames():
        yield np.zeros((9, 16, 3), np.uint8)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        forelook.fit({"v0": frames()}, LABELS[:11], out="fitted", fps=4, backbone="thumbnail")
    assert not Path("fitted").exists()
