"""The package in a new environment outside the checkout, with neither ROS nor PyTorch."""

import os
import shutil
import subprocess
import sys

import pytest

from support import ROOT, read

pytestmark = pytest.mark.installation


def run(*command, cwd, status=0):
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
    done = subprocess.run(
        command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=500
    )
    assert done.returncode == status, done.stderr
    return done.stderr


@pytest.fixture(scope="module")
def outside(tmp_path_factory):
    """A repository of the working tree, a wheel built from it, and an empty environment."""
    folder = tmp_path_factory.mktemp("outside")
    skipped = shutil.ignore_patterns(
        ".*", "__pycache__", "*.egg-info", "build", "install", "log", "runs"
    )
    repository = shutil.copytree(ROOT, folder / "repository", ignore=skipped)
    shutil.copy(ROOT / ".gitignore", repository)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Test"]):
        run(*git, *command, cwd=repository)
    run(sys.executable, "-m", "venv", "env", cwd=folder)
    run("env/bin/pip", "wheel", "--no-deps", "./repository", cwd=folder)
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_eval_runs_with_the_shipped_weights(source, outside, house, tmp_path):
    (wheel,) = outside.glob("*.whl")
    url = wheel.as_uri() if source == "wheel" else f"git+file://localhost{outside}/repository"
    run("env/bin/pip", "uninstall", "-y", "vln_copilot_ros", cwd=outside)
    run("env/bin/pip", "install", "--no-compile", f"vln_copilot_ros[cpu] @ {url}", cwd=outside)
    command = outside / "env/bin/vln-copilot"
    run(command, "eval", "--data", house, "--out", "out", cwd=tmp_path)
    report = read(tmp_path / "out/metrics.json")
    assert (report["episodes"], report["produced_by"]["policy"]) == (2, "default")
    assert (outside / "env/share/vln_copilot_ros/launch/matterport.launch.py").is_file()
    assert "source /opt/ros" in run(command, "eval", "--ros", cwd=tmp_path, status=2)
    assert ".[vision]" in run(command, "eval", "--world", "floors", cwd=tmp_path, status=2)
    assert "pip install torch" in run(command, "train", "--out", "run", cwd=tmp_path, status=2)
