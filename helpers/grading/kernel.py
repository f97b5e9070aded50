"""What the self-check needs of the running notebook: its cells' history, and a time limit."""

import _thread
import functools
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from helpers.grading.attempts import History
from helpers.grading.errors import MESSAGES, reason_for
from helpers.grading.sheets import Saved, sets


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raise TimeoutError at the line that is running after this much computing."""
    deadline, done = time.process_time() + seconds, threading.Event()

    def watch() -> None:
        while not done.wait(min(seconds / 2, 0.1)):
            if time.process_time() > deadline:
                _thread.interrupt_main()
                break

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    except KeyboardInterrupt as stop:
        late = time.process_time() > deadline
        raise (TimeoutError() if late else stop).with_traceback(stop.__traceback__) from None
    finally:
        done.set()


@dataclass
class Run:
    """The last run of a cell that set an answer."""

    cell: str | None
    source: str
    time: float
    value_before: Any
    error: str = ""
    is_gone: bool = False

    def trouble(self, saved: Saved | None) -> str:
        """Why the answer that is in memory would not survive a restart, if that is so."""
        if self.is_gone or (saved and saved.time > self.time and self.source not in saved.cells):
            return MESSAGES["self_check"]["gone"]
        return self.error


@functools.cache  # so that running a notebook's first cell again loses nothing
def watch(shell: Any, names: tuple[str, ...]) -> tuple[History, dict[str, Run]]:
    """The history and the last run of each answer, which IPython then keeps up to date."""
    history = History(names, shell.user_ns)
    runs: dict[str, Run] = {}

    def unquoted(lines: list[str]) -> list[str]:
        """An unknown name in `sheet.check(name)` would raise an error before the check began."""
        found = re.fullmatch(r"(sheet\.(?:check|hint))\((\w+)\)\s*", "".join(lines))
        return [f"{found[1]}(...)\n"] if found and found[2] not in shell.user_ns else lines

    def before(info: Any) -> None:
        cell, source = getattr(info, "cell_id", None), info.raw_cell.strip()  # no id in IPython 7
        request = getattr(shell, "parent_header", None) or {}
        replaced = {cell, *request.get("metadata", {}).get("deletedCells", ())} - {None}
        for name in names:
            if sets(source, name):
                runs[name] = Run(cell, source, time.time(), shell.user_ns.get(name))
            elif name in runs and runs[name].cell in replaced:
                runs[name].is_gone = True

    def after(result: Any) -> None:
        history.note(result and getattr(result.info, "cell_id", None))
        error = result and (result.error_before_exec or result.error_in_exec)
        for name, run in runs.items():
            is_stale = shell.user_ns.get(name) is run.value_before
            if error and is_stale and run.source == result.info.raw_cell.strip():
                run.error = f"Mend its cell, and run it again. {reason_for(error)}"

    shell.input_transformers_post.append(unquoted)
    shell.events.register("pre_run_cell", before)
    shell.events.register("post_run_cell", after)
    return history, runs
