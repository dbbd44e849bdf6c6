"""`forelook-ray` leaves what one process does, on two nodes on loopback, one of which is killed."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from helpers import command, task, write_dataset

os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
FULL_BUILD = shutil.which("forelook-full")
SMALL = ["width=16", "layers=1", "feed_forward=16", "batch_size=8", "max_epochs=3"]

# Once two shards are done, the doomed node's next command waits to be killed. The other node waits
# for that, or it could take all the rest.
WRAPPER = """#!/bin/sh
echo "$*" >> started
touch done
if [ "$(wc -l < done)" -ge 2 ]; then
    [ -z "$IS_DOOMED" ] || {{ echo "$*" > draft && mv draft waiting && exec sleep 600; }}
    until [ -e waiting ]; do sleep 0.1; done
fi
"{program}" "$@" && echo >> done
"""


@pytest.fixture
def nodes(monkeypatch):
    from ray.cluster_utils import Cluster

    quick = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 1000}
    small = {"num_cpus": 1, "object_store_memory": 100 << 20}
    head = {**small, "include_dashboard": False, "_system_config": quick}
    cluster = Cluster(initialize_head=True, head_node_args=head)
    try:
        with monkeypatch.context() as patch:
            patch.setenv("IS_DOOMED", "1")
            doomed = cluster.add_node(**small)
        assert cluster.address.startswith("127.0.0.1:")
        yield cluster, doomed
    finally:
        cluster.shutdown()


def spread_and_kill(nodes, program, *arguments):
    cluster, doomed = nodes
    wrapper = Path("wrapper").resolve()
    wrapper.write_text(WRAPPER.format(program=program))
    wrapper.chmod(0o755)
    flags = ["--address", cluster.address, "--command", wrapper, "--tasks", "6"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(["forelook-ray", *arguments, *flags], **pipes) as driver:
        while not Path("waiting").exists():
            assert driver.poll() is None, driver.stderr.read()
            time.sleep(0.1)
        cluster.remove_node(doomed, allow_graceful=False)
        output, log = driver.communicate(timeout=600)
    assert driver.returncode == 0 and "6/6" in log, log
    assert Path("started").read_text().count(Path("waiting").read_text()) == 2
    return json.loads(output)


def files(folder, pattern):
    found = sorted(Path(folder).glob(pattern))
    assert found
    return {path.relative_to(folder): path.read_bytes() for path in found}


def test_extract(nodes, tmp_path):
    write_dataset(tmp_path / "data", *task(as_pictures=True))
    extract = ["extract", "--data", "data", "--backbone", "thumbnail", "--fps", "4"]
    record = spread_and_kill(nodes, shutil.which("forelook"), *extract, "--out", "spread")
    assert (record["already_done"], record["extracted"]) == (6, 0)
    command(*extract, "--out", "alone")
    assert files("spread", "**/[!.]*.*") == files("alone", "**/[!.]*.*")


def test_study(nodes, tmp_path):
    write_dataset(tmp_path / "data", *task())
    study = ["study", "--data", "data", "--config", "paper-small", "--seeds", "0", "--threads", "1"]
    study += [f"--set={change}" for change in SMALL]
    record = spread_and_kill(nodes, FULL_BUILD, *study, "--out", "spread")
    assert record["rows"] == command(*study, "--out", "alone", program=[FULL_BUILD])[0]["rows"]
    assert files("spread", "runs/*") == files("alone", "runs/*")


def test_this_machine_is_the_default_and_what_failed_is_named(tmp_path):
    data = write_dataset(tmp_path / "data", *task(2, as_pictures=True))
    (data / "videos/broken.mp4").write_text("no video")
    extract = "extract --data data --backbone thumbnail --fps 4 --out out --tasks 3"
    done = subprocess.run(
        ["forelook-ray", *extract.split()], capture_output=True, text=True, check=False
    )
    assert (
        done.returncode == 1 and "Shard 0/3 failed" in done.stderr and "broken.mp4" in done.stderr
    )
    assert sorted(path.name for path in Path("out/features").glob("*.npy")) == ["v0.npy", "v1.npy"]
