"""`bnp present`: a lecture's deck, served by Jupyter, with a kernel behind its sliders and code."""

import asyncio
import mimetypes
import re
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import tornado.web
from jupyter_server.base.handlers import JupyterHandler
from tqdm import tqdm

from bnp import server
from bnp.building import notebooks, slides, web
from bnp.building.running import RunningLecture

FRAME = re.compile(r"_figures/(?P<widget>\w+)/[\d-]+\.webp")
PATIENCE_SECONDS = 120
"""Code that was typed on a slide is interrupted after this long."""


def present(path: Path, jupyter_options: list[str]) -> None:
    """Run the lecture, then serve it until Jupyter is shut down. Its file is never changed."""
    # The kernel's client has an event loop of its own, and so a thread of its own.
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(1) as thread:
        talk, kernel = _Talk(path, Path(scratch)), ExitStack()
        try:
            thread.submit(kernel.enter_context, talk.lecture.kernel()).result()
            for index in tqdm(range(len(talk.lecture.notebook.cells)), f"Running {path.name}"):
                thread.submit(talk.run, index).result()
            talk.lecture.client.timeout = PATIENCE_SECONDS
            talk.lecture.client.interrupt_on_timeout = True
            routes = [(r"/present/(.*)", _Handler, {"talk": talk, "thread": thread})]
            server.open_pages(Path(scratch), "/present/", routes, jupyter_options)
        finally:
            thread.submit(kernel.close).result()


class _Talk:
    def __init__(self, path: Path, scratch: Path) -> None:
        self.lecture, self.scratch = RunningLecture(path), scratch
        self.figures = web.Figures(path.stem, web.static_files(), top="")

    def run(self, index: int) -> None:
        for output in notebooks.widget_outputs(self.lecture.run(index)):
            output.metadata.frames = notebooks.widget_id(output)

    def run_again(self, index: int, source: str | None) -> str:
        """The cell's new HTML. An error is one of its outputs."""
        cell = self.lecture.notebook.cells[index]
        cell.source = cell.source if source is None else source
        cell.outputs = []
        with suppress(ValueError):
            self.run(index)
        return slides.cell_html(cell, self.figures)

    def file(self, name: str) -> bytes | str:
        if not name:
            return slides.deck(self.lecture.notebook, self.figures, live=True)
        if name in self.figures.files:
            return self.figures.files[name]
        if not (frame := FRAME.fullmatch(name)):
            raise tornado.web.HTTPError(404)
        if not (path := self.scratch / name).exists():
            self.lecture.draw(frame["widget"], [path.name], path.parent)
        return path.read_bytes()


class _Handler(JupyterHandler):
    def initialize(self, talk: _Talk, thread: ThreadPoolExecutor) -> None:
        self.talk, self.thread = talk, thread

    async def answer(self, job: Callable[..., bytes | str], *arguments: Any) -> None:
        self.write(await asyncio.wrap_future(self.thread.submit(job, *arguments)))

    @tornado.web.authenticated
    async def get(self, name: str) -> None:
        if kind := mimetypes.guess_type(name)[0]:
            self.set_header("Content-Type", kind)
        _ = self.xsrf_token  # sets the cookie that a POST must repeat
        await self.answer(self.talk.file, name)

    @tornado.web.authenticated
    async def post(self, _name: str) -> None:
        request = self.get_json_body() or {}
        await self.answer(self.talk.run_again, request["cell"], request.get("source"))
