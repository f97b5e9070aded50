"""How long a student waits with empty caches: for the first command, and for each first Run All."""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.harness import PeerMissing, table, timed
from benchmarks.studies.notebooks import cell_seconds
from bnp.building import notebooks
from helpers import course


def run() -> str:
    if not (uv := os.environ.get("UV") or shutil.which("uv")):
        raise PeerMissing("uv")
    with tempfile.TemporaryDirectory() as name:
        clone = Path(name, "clone")
        subprocess.run(["git", "clone", "--quiet", course.ROOT, clone], check=True)

        def uv_run(*command: object) -> None:
            with tempfile.TemporaryDirectory() as cache:
                inherited = {k: v for k, v in os.environ.items() if k not in _NOT_A_STUDENTS}
                empty = {
                    "UV_CACHE_DIR": f"{name}/uv",
                    "NUMBA_CACHE_DIR": f"{cache}/numba",
                    "PYTENSOR_FLAGS": f"base_compiledir={cache}/pytensor",
                }
                arguments = [uv, "run", *map(str, command)]
                subprocess.run(
                    arguments, cwd=clone, env=inherited | empty, check=True, capture_output=True
                )

        _, seconds = timed(lambda: uv_run("bnp", "lab", "--copy-only"), time.perf_counter)
        size = sum(path.lstat().st_size for path in (clone / ".venv").rglob("*")) / 1e9
        rows = []
        for path in sorted((clone / "my-work" / "lectures").glob("*.ipynb")):
            uv_run("jupyter", "execute", "--inplace", path)
            cells = [cell for cell in notebooks.read(path).cells if cell.cell_type == "code"]
            waits = list(map(cell_seconds, cells))
            rows.append([path.stem[:2], sum(waits), max(waits)])
    return f"""## The first day

In a new clone with an empty download cache, `uv run bnp lab --copy-only` takes {seconds:.0f} s and
installs {size:.2f} GB. The packages came over a local network, so add your own download time.

Below are the seconds of each lecture's first Run All, imports included. Numba's and PyMC's caches
are emptied before every lecture, so a student who goes in order waits less.

{table(["Lecture", "Run All", "Slowest cell"], rows)}"""


_NOT_A_STUDENTS = {"VIRTUAL_ENV", "UV_NO_SYNC", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"}
