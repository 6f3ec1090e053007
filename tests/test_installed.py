"""The wheel, installed in an environment of its own and run from another folder."""

import ast
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib.metadata import packages_distributions

from conftest import REPO, TINY, table


def test_the_installed_commands_work_outside_the_checkout(tmp_path, scene_wav):
    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    source, environment = tmp_path / "source", tmp_path / "environment"
    for name in "birdseg", "configs":
        shutil.copytree(REPO / name, source / name)
    for name in "pyproject.toml", "README.md":
        shutil.copy(REPO / name, source)
    pip, offline = (sys.executable, "-m", "pip"), ("--no-deps", "--no-index")
    run(*pip, "wheel", *offline, "--no-build-isolation", source)
    shutil.rmtree(source)
    venv.create(environment)
    python, command = environment / "bin/python", environment / "bin/birdseg"
    run(*pip, "--python", python, "install", *offline, *tmp_path.glob("*.whl"))
    # It borrows this environment's libraries, but not its link to the checkout.
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert run(python, "-c", "import birdseg; print(birdseg.__file__)").startswith(str(packages))

    run(command, "train", *TINY, "trainer.max_steps=2", "run_dir=run")
    run(command, "eval", "checkpoint=run/model.pt", "run_dir=eval", "pictures=1")
    run(command, "predict", scene_wav, "--out", "results")
    run(command, "report", "results")
    assert len(table(tmp_path / "results/syllables.csv")) > 10
    for name in "eval/report/index.html", "results/report/index.html", "results/report/review.js":
        assert (tmp_path / name).stat().st_size > 1000


def test_the_wheel_asks_for_the_libraries_that_it_imports():
    def plain(name):
        return re.split(r"[<>=\[]", name)[0].lower().replace("_", "-")

    nodes = [n for p in REPO.glob("birdseg/**/*.py") for n in ast.walk(ast.parse(p.read_bytes()))]
    names = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    names |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    imported = {name.split(".")[0] for name in names} - sys.stdlib_module_names
    project = tomllib.loads((REPO / "pyproject.toml").read_text())["project"]
    declared, providers = set(map(plain, project["dependencies"])), packages_distributions()
    for name in imported - {"birdseg", "dask", "distributed"}:  # which the extra `cluster` brings
        assert declared & set(map(plain, providers[name])), name
