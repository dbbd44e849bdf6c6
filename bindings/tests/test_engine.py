"""An engine gives what `forelook run` does, however the frames are laid out, and survives misuse."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import numpy as np
import pytest
from helpers import FEATURES, FOLLOWER, PICTURE_MODEL, ROOT, STILLS, play, run, stills

import forelook
from forelook import errors


def padded(picture):
    return np.pad(picture, [(1, 2), (3, 4), (0, 1)])[1:-2, 3:-4, :3]


LAYOUTS = {
    "plain": (lambda it: it, "rgb"),
    "bgr": (lambda it: it[..., ::-1].copy(), "bgr"),
    "bgr seen as rgb": (lambda it: it[..., ::-1].copy()[..., ::-1], "rgb"),
    "rgb seen as bgr": (lambda it: it[..., ::-1], "bgr"),
    "cropped from rgba": (padded, "rgb"),
    "upside down in memory": (lambda it: it[::-1].copy()[::-1], "rgb"),
    "planar": (lambda it: it.transpose(2, 0, 1).copy().transpose(1, 2, 0), "rgb"),
    "fortran": (np.asfortranarray, "rgb"),
    "read-only": (lambda it: np.frombuffer(it.tobytes(), np.uint8).reshape(it.shape), "rgb"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_pictures_give_what_run_does(layout):
    arrange, color = LAYOUTS[layout]
    expected = run(STILLS, PICTURE_MODEL, "--fps", 8)
    assert len(expected) == 6
    engine = forelook.Engine(PICTURE_MODEL)
    assert play(engine, map(arrange, stills()), fps=8, color=color) == expected


def unaligned(row):
    return np.frombuffer(b"x" + row.tobytes(), np.float32, offset=1)


@pytest.mark.parametrize(
    "arrange",
    [
        np.array,
        list,
        np.float64,
        unaligned,
        lambda it: it.astype(">f4"),
        lambda it: it.repeat(2)[::2],
    ],
)
def test_features_give_what_run_does(arrange):
    rows = np.load(FEATURES)
    np.save("bare.npy", rows)
    expected = run("bare.npy", FOLLOWER)
    assert len(expected) == len(rows)
    assert play(forelook.Engine(FOLLOWER), map(arrange, rows)) == expected


def test_every_key_of_the_record_is_an_attribute():
    def plain(value):
        if isinstance(value, forelook.Action):
            return {"verb": value.verb, "noun": value.noun, "p": value.p}
        if isinstance(value, forelook.Wait):
            return {"p10": value.p10, "p50": value.p50, "p90": value.p90}
        return [plain(part) for part in value] if isinstance(value, list) else value

    engine = forelook.Engine(FOLLOWER)
    for at, row in enumerate(np.load(FEATURES)):
        prediction = engine.push(at / 4, row)
        record = prediction.to_dict()
        assert {key: plain(getattr(prediction, key)) for key in record} == record
    assert f"{prediction.leading}|{prediction.leading:>9}" == "take cup| take cup"


def test_times_in_milliseconds_get_one_warning():
    engine, rows = forelook.Engine(FOLLOWER), np.load(FEATURES)
    with pytest.warns(UserWarning, match="250.00 s apart") as caught:
        play(engine, rows, fps=4 / 1000)
    assert len(caught) == 1


ROW = np.zeros(36, np.float32)
PICTURE = np.zeros((9, 16, 3), np.uint8)


@pytest.mark.parametrize(
    ("t_s", "frame", "options", "kind", "words"),
    [
        (1.0, ROW[:-1], {}, errors.FeatureWidthError, "35"),
        (1.0, ROW[None], {}, errors.InvalidFrameError, "(1, 36)"),
        (1.0, PICTURE[..., 0], {}, errors.InvalidFrameError, "(9, 16)"),
        (1.0, PICTURE.transpose(2, 0, 1), {}, errors.InvalidFrameError, "(3, 9, 16)"),
        (1.0, PICTURE[:0], {}, errors.InvalidFrameError, "16x0"),
        (1.0, PICTURE / 255, {}, TypeError, "float64"),
        (1.0, None, {}, TypeError, "NoneType"),
        (1.0, (True, PICTURE), {}, TypeError, "tuple"),
        (1.0, "frame.jpg", {}, TypeError, "str"),
        (1.0, PICTURE, {"color": "hsv"}, errors.InvalidOptionError, "hsv"),
        (float("nan"), ROW, {}, errors.InvalidTimeError, "NaN"),
        (1.8e15, PICTURE, {}, errors.InvalidTimeError, "seconds"),
        ("1", ROW, {}, TypeError, "str"),
    ],
)
def test_a_bad_push_raises_its_kind_and_leaves_the_stream_as_it_was(
    t_s, frame, options, kind, words
):
    engine, rows = forelook.Engine(FOLLOWER), np.load(FEATURES)

    def misused():
        for row in rows:
            yield row
            with pytest.raises(kind) as raised:
                engine.push(t_s, frame, **options)
            assert type(raised.value) is kind and words in str(raised.value)

    assert play(engine, misused()) == play(forelook.Engine(FOLLOWER), rows)


@pytest.mark.parametrize(
    ("model", "options", "kind"),
    [
        ("absent.safetensors", {}, FileNotFoundError),
        (FEATURES, {}, errors.InvalidFileError),
        (None, {}, TypeError),
        (FOLLOWER, {"precision": "int4"}, errors.InvalidOptionError),
        (FOLLOWER, {"threads": 0}, errors.InvalidOptionError),
        (FOLLOWER, {"announce": 80}, errors.InvalidOptionError),
        (PICTURE_MODEL, {"announce": 0.8}, errors.CannotAnnounceError),
    ],
)
def test_a_bad_file_or_option_raises_its_kind(model, options, kind):
    with pytest.raises(kind):
        forelook.Engine(model, **options)


def test_a_model_of_foreign_features_refuses_pictures_and_goes_on():
    engine = forelook.Engine(ROOT / "tests/formats/1/model.safetensors")
    with pytest.raises(errors.NoBackboneError):
        engine.push(0, PICTURE)
    assert engine.push(0, np.ones(engine.feature_dim)).seq == 0


def test_reset_starts_a_new_stream_and_a_gap_is_padded():
    engine, rows = forelook.Engine(FOLLOWER), np.load(FEATURES)
    first = play(engine, rows)
    engine.reset()
    assert play(engine, rows) == first
    engine.report_gap(3)
    assert engine.push(len(rows) / 4, rows[0]).padded[-5:] == [False, True, True, True, False]


def test_threads_may_each_have_an_engine_or_share_one():
    rows, shared = np.load(FEATURES), forelook.Engine(FOLLOWER)
    with ThreadPoolExecutor(4) as pool:
        apart = list(pool.map(lambda _: play(forelook.Engine(FOLLOWER), rows), range(4)))
        together = list(chain(*pool.map(lambda _: play(shared, rows), range(4))))
    assert apart == [play(forelook.Engine(FOLLOWER), rows)] * 4
    assert sorted(record["seq"] for record in together) == list(range(len(together)))


def test_other_threads_run_during_a_push():
    engine, picture = forelook.Engine(PICTURE_MODEL), np.zeros((720, 1280, 3), np.uint8)
    pushes, may_go, seen = [], threading.Event(), []
    watcher = threading.Thread(target=lambda: may_go.wait() and seen.append(len(pushes)))
    usual_s = sys.getswitchinterval()
    # Python now never takes the GIL away, so the watcher runs only if a push lets go of it.
    sys.setswitchinterval(1000)
    try:
        engine.push(0, picture)
        watcher.start()
        may_go.set()
        while not seen and len(pushes) < 2000:
            pushes.append(engine.push((1 + len(pushes)) / 4, picture))
        assert seen
    finally:
        sys.setswitchinterval(usual_s)
        watcher.join()


def test_importing_loads_neither_numpy_nor_ray():
    check = "import sys, forelook; assert not {'numpy', 'ray'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
