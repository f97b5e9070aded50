"""What a build may overwrite, which frames it draws, and when it draws them again."""

import io
import math
import zipfile

import ipywidgets
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from bnp import cli
from bnp.building import frames, in_kernel, notebooks, publishing
from bnp.building.in_kernel import choices
from bnp.building.running import store_outputs
from helpers import course
from tests.lectures import SLIDERS, write_lecture


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda _: tmp_path / "cache")
    monkeypatch.delenv("PYTHONSTARTUP")


def contents(folder):
    files = (p for p in folder.rglob("*") if p.is_file() and p.name != publishing.RECORD)
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in files}


def test_a_rebuild_removes_its_own_old_files_and_nothing_else(tmp_path):
    publishing.publish({"solutions/01.html": "a", "edited.html": "b", "index.html": "c"}, tmp_path)
    (tmp_path / "CNAME").write_text("mine")
    (tmp_path / "edited.html").write_text("mine")
    publishing.publish({"index.html": "d"}, tmp_path)
    assert contents(tmp_path) == {"index.html": b"d", "CNAME": b"mine", "edited.html": b"mine"}
    assert not (tmp_path / "solutions").exists()


@pytest.mark.parametrize("name", ["built.html", "new.html"])
def test_somebodys_own_file_stops_the_build_before_it_writes(tmp_path, name):
    publishing.publish({"built.html": "a"}, tmp_path)
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(ValueError, match=f"{name} was not made by this build"):
        publishing.publish({"another.html": "b", "built.html": "b", "new.html": "b"}, tmp_path)
    assert contents(tmp_path) == before


def test_a_record_without_digests_is_read_but_never_reaches_outside_its_folder(tmp_path):
    (out := tmp_path / "out").mkdir()
    for path in (out / "index.html", out / "old.html", tmp_path / "notes.txt"):
        path.write_text("old")
    (out / publishing.RECORD).write_text("index.html\nold.html\n../notes.txt")
    publishing.publish({"index.html": "new"}, out)
    assert contents(tmp_path) == {"out/index.html": b"new", "notes.txt": b"old"}


def test_a_pack_replaces_only_a_pack(tmp_path):
    command = ["build", "pack", "--out", str(out := tmp_path / "class.zip")]
    assert cli.main(command) == 0 and cli.main(command) == 0
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("bnp-course/my-work/essay.txt", "mine")
    before = out.read_bytes()
    assert cli.main(command) == 1 and out.read_bytes() == before


def test_lectures_go_by_number_and_earlier_decks_stay(tmp_path, capsys):
    for names in (["02"], ["9", "09"]):
        assert cli.main(["build", "slides", *names, "--still", "--out", str(tmp_path)]) == 0
    assert sorted(path.name[:2] for path in tmp_path.glob("*.html")) == ["02", "09"]
    assert cli.main(["build", "slides", "77"]) == 1
    assert "no lecture 77" in capsys.readouterr().err
    first = course.notebooks(course.ROOT, "lectures")[0]
    assert notebooks.find_lecture(str(first), []) == notebooks.find_lecture("0", [course.ROOT])


def test_frames_are_drawn_again_only_when_their_code_changes(tmp_path, capsys):
    module = tmp_path / "lectures" / "labels.py"
    path = write_lecture(module.parent, f"import labels\n{SLIDERS}".replace('"x"', "labels.X"))
    module.write_text("X = 'x'")
    store_outputs(path)

    def build(old="", new=""):
        path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
        assert cli.main(["build", "slides", str(path), "--out", str(tmp_path / "out")]) == 0
        return "drawing 6 frames" in capsys.readouterr().out, contents(tmp_path / "out/_figures")

    drew, first = build()
    assert drew and len(set(first.values())) == 6
    assert "Run me" not in (tmp_path / "out" / "99_lines.html").read_text("utf-8")
    assert build("For the speaker", "For me") == build("print(6 * 7)", "print(7)") == (False, first)
    drew, second = build("start = 0", "start = 1")
    assert drew and second != first
    module.write_text("X = 'Time'")
    assert build()[1] != second


def control(values, start=0):
    return {"values": [str(value) for value in values], "start": start}


def test_thinning_keeps_numbers_as_a_text_writes_them():
    controls = [control(n / 100 for n in range(-100, 101)), control(range(0, 9001, 50))]
    shares, sizes = frames.thinned(controls, r"Try $-0.37$, −0.11 and 83%, then 4,650. Or $7\%$?")
    assert {"-0.37", "-0.11", "0.83", "0.07"} <= {shares["values"][p] for p in shares["positions"]}
    assert 4650 // 50 in sizes["positions"]
    assert len(shares["positions"]) * len(sizes["positions"]) <= frames.MOST_FRAMES


@given(st.lists(st.integers(1, 60), min_size=1, max_size=4), st.integers(0, 59))
def test_thinning_keeps_the_ends_and_the_start_and_drops_no_more_than_it_must(lengths, start):
    controls = frames.thinned([control(range(n), start % n) for n in lengths], "")
    for length, thinned in zip(lengths, controls):
        assert {0, start % length, length - 1} <= set(thinned["positions"])
    count = math.prod(len(thinned["positions"]) for thinned in controls)
    assert min(math.prod(lengths), 0.7 * frames.MOST_FRAMES) <= count <= frames.MOST_FRAMES


def test_other_controls_become_sliders():
    assert choices(ipywidgets.Checkbox(True)) == (["False", "True"], [False, True], 1)
    assert choices(ipywidgets.FloatSlider(0.1, max=0.3))[::2] == (["0", "0.1", "0.2", "0.3"], 1)
    assert choices(ipywidgets.Dropdown(options={"a": 1, "b": 2})) == (["a", "b"], (1, 2), 0)


def test_a_picture_keeps_its_colours_and_grey_stays_grey():
    pixels = np.random.default_rng(0).integers(0, 256, (40, 256, 3), dtype=np.uint8)
    pixels[0] = np.arange(256)[:, None]
    Image.fromarray(pixels).save(png := io.BytesIO(), "png")
    after = np.asarray(Image.open(io.BytesIO(in_kernel.as_webp(png.getvalue()))), dtype=int)
    assert np.abs(after - pixels).max() <= 4 and np.ptp(after[0], axis=1).max() == 0
    assert after[0, -1, 0] == 255
