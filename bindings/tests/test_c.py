"""C programs, built through pkg-config, predict what `forelook run` does and are clean under valgrind."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from helpers import FEATURES, FOLLOWER, PICTURE_MODEL, ROOT, STILLS, nearly, run, stills

VALGRIND = ["valgrind", "--quiet", "--error-exitcode=9", "--leak-check=full"]
VALGRIND += ["--errors-for-leak-kinds=definite,indirect,possible"]
CHECK = Path(__file__).with_name("check.c")


def pkg_config(*flags):
    return subprocess.check_output(["pkg-config", *flags, "forelook"], text=True).split()


def build(source, linkage="shared"):
    flags = pkg_config("--cflags", "--libs", "--static")
    if linkage == "static":
        flags[flags.index("-lforelook")] = "-l:libforelook.a"
    else:
        flags.append(f"-Wl,-rpath,{pkg_config('--variable=prefix')[0]}/lib")
    strict = ["-std=c11", "-Wall", "-Wextra", "-Werror", "-pedantic"]
    subprocess.run(["cc", *strict, source, *flags, "-o", "program"], check=True)
    return "./program"


def assert_says_twice(arguments, frames, expected):
    output = subprocess.check_output([*VALGRIND, *arguments], input=np.array(frames).tobytes())
    printed = [json.loads(line) for line in output.splitlines()]
    same_keys = [{key: record[key] for key in printed[0]} for record in expected]
    # Valgrind's CPU lacks AVX-512, and C prints a float with other digits.
    assert len(printed[0]) >= 7 and printed == nearly(2 * same_keys, 1e-5)


@pytest.mark.parametrize("linkage", ["shared", "static"])
def test_pictures(linkage):
    height, width, _ = stills()[0].shape
    arguments = [build(CHECK, linkage), PICTURE_MODEL, str(width), str(height)]
    assert_says_twice(arguments, stills(), run(STILLS, PICTURE_MODEL, "--fps", 4))


def test_features_with_a_follower():
    np.save("bare.npy", np.load(FEATURES))
    arguments = [build(CHECK), FOLLOWER, "features"]
    assert_says_twice(arguments, np.load(FEATURES), run("bare.npy", FOLLOWER))


def test_the_example():
    height, width, _ = stills()[0].shape
    program = build(ROOT / "bindings/c/examples/predict.c")
    arguments = [program, PICTURE_MODEL, str(width), str(height), "8"]
    output = subprocess.check_output(arguments, input=np.array(stills()).tobytes())
    expected = [
        f"{it['t']:.2f} {it['state']} {it['leading']['verb']} {it['leading']['noun']}"
        for it in run(STILLS, PICTURE_MODEL, "--fps", 8)
    ]
    assert output.decode().splitlines() == expected


def test_cpp_links_with_the_header():
    source = b"#include <forelook.h>\nint main() { return forelook_feature_dim(nullptr); }"
    flags = ["-Wall", "-Werror", "-xc++", "-", *pkg_config("--cflags", "--libs")]
    subprocess.run(["c++", *flags], input=source, check=True)
