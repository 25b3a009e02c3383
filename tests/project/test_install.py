"""Install nnlab away from the checkout, as a learner would, and run a lesson there."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement

CHECKOUT = Path(__file__).parents[2]
LESSONS = sorted(path.name for path in (CHECKOUT / "notebooks").glob("*.ipynb"))
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"]


def run(*command, cwd=None):
    # Run from a git hook, GIT_DIR and its kin would point the commands below at the real repository.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a repository of its own, so that uncommitted changes are tested too."""
    copy = tmp_path_factory.mktemp("repository")
    for name in ("nnlab", "notebooks", "answers"):
        shutil.copytree(CHECKOUT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(CHECKOUT / name, copy)
    (copy / "notebooks/.ipynb_checkpoints").mkdir(exist_ok=True)
    (copy / "notebooks/.ipynb_checkpoints/draft.ipynb").touch()
    settings = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for step in (["init"], ["add", "."], ["commit", "--message", "Copy"]):
        run("git", *settings, *step, cwd=copy)
    return copy


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "pip", "wheel", *OFFLINE, "--wheel-dir", folder, repository)
    return next(folder.glob("*.whl"))


def test_the_wheel_carries_the_lessons_but_no_answers_or_checkpoints(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert sorted(name for name in names if name.endswith(".ipynb")) == [
        f"nnlab/lessons/{n}" for n in LESSONS
    ]
    assert not [name for name in names if "answers/" in name]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_runs_the_first_lesson(source, wheel, repository, tmp_path):
    home = tmp_path / "environment"
    venv.create(home, symlinks=sys.platform != "win32")
    scripts, packages = (Path(sysconfig.get_path(n, "venv", {"base": home})) for n in ("scripts", "purelib"))
    # Borrows this environment's libraries but not its .pth files, so the checkout stays out of sight.
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    what = wheel if source == "wheel" else f"git+{repository.as_uri()}"
    run(scripts / "python", "-m", "pip", "install", *OFFLINE, "--ignore-installed", "--no-compile", what)

    found = run(scripts / "python", "-c", "import nnlab; print(nnlab.__file__)", cwd=tmp_path)
    assert Path(found.strip()).resolve().is_relative_to(home.resolve())
    run(scripts / "nnlab", "init", "my lessons", cwd=tmp_path)
    assert sorted(path.name for path in (tmp_path / "my lessons").glob("*.ipynb")) == LESSONS
    assert "1 of 1" in run(scripts / "nnlab", "validate", LESSONS[0], cwd=tmp_path / "my lessons")


def applies(requirement, where):
    return requirement.marker is None or requirement.marker.evaluate(where)


def test_the_lock_pins_every_declared_dependency_and_names_no_place():
    lines = [line for line in (CHECKOUT / "requirements.txt").read_text().splitlines() if line[0] != "#"]
    assert lines[0] == "-e ."
    assert all(re.fullmatch(r"[a-z0-9-]+==[\w.]+( ; [^/]*)?", line) for line in lines[1:])
    pins = [Requirement(line) for line in lines[1:]]

    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))["project"]
    for group in (project["dependencies"], *project["optional-dependencies"].values()):
        for wanted in map(Requirement, group):
            for python in ("3.11", "3.12", "3.13", "3.14", "3.15"):
                where = {"python_version": python, "python_full_version": f"{python}.9"}
                if applies(wanted, where):
                    (pin,) = (pin for pin in pins if pin.name == wanted.name and applies(pin, where))
                    assert next(iter(pin.specifier)).version in wanted.specifier, f"{wanted}: run `make lock`"


WITHOUT_TENSORFLOW = """
import sys
sys.modules["tensorflow"] = sys.modules["keras"] = None  # importing either now fails

import numpy as np
import nnlab
from nnlab.visuals import explorers

x = np.random.default_rng(0).normal(size=(2, 2, 3, 2))
assert nnlab.BatchNorm()(x, training=True).shape == x.shape
assert all(callable(getattr(explorers, name)) for name in explorers.__all__)
explorers.batch_norm_axes(x)
assert callable(nnlab.check)
try:
    import nnlab.checks.reference
except ImportError as error:
    print(error)
"""


def test_without_tensorflow_the_rest_works_and_what_needs_it_says_so():
    assert "nnlab doctor" in run(sys.executable, "-X", "utf8", "-c", WITHOUT_TENSORFLOW)
