"""`bnp present` and `bnp build`."""

import argparse
from pathlib import Path

from bnp.options import Commands, add_course_option
from helpers import course


def add_commands(commands: Commands) -> None:
    present = commands.add_parser(
        "present",
        help="run a lecture and open its slides, with live sliders and code",
        epilog="Other options, such as --no-browser or --port=8890, go to Jupyter.",
        allow_abbrev=False,
    )
    present.add_argument("lecture", help="a number, such as 08, or a notebook's path")
    present.set_defaults(run=_present, jupyter_options=[])
    build = commands.add_parser("build", help="make the sheets, slides, website or student pack")
    targets = build.add_subparsers(required=True, metavar="TARGET")
    exercises = targets.add_parser("exercises", help="generate exercises/ from solutions/")
    add_course_option(exercises)
    exercises.set_defaults(run=_build_exercises)
    outputs = targets.add_parser("outputs", help="run notebooks and store their outputs")
    outputs.add_argument("notebooks", nargs="+", type=Path)
    outputs.set_defaults(run=_build_outputs)
    slides = targets.add_parser("slides", help="export the lectures as reveal.js decks")
    slides.add_argument("lectures", nargs="*", help="numbers or paths (default: all of them)")
    _add_still_option(slides)
    _add_out_option(slides, "build/slides")
    slides.set_defaults(run=_build_slides)
    site = targets.add_parser("site", help="make the website, with the decks")
    site.add_argument("--solutions", action="store_true", help="publish the solutions too")
    _add_still_option(site)
    _add_out_option(site, "build/site")
    site.set_defaults(run=_build_site)
    pack = targets.add_parser("pack", help="make a zip for students, without solutions")
    add_course_option(pack)
    _add_out_option(pack, "build/bnp-course.zip")
    pack.set_defaults(run=_build_pack)


def _add_out_option(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument("--out", type=Path, default=Path(default), help=f"default: {default}")


def _add_still_option(parser: argparse.ArgumentParser) -> None:
    text = "run nothing, and show one still picture for each figure with sliders"
    parser.add_argument("--still", action="store_true", help=text)


def _present(options: argparse.Namespace) -> None:
    from bnp.building.notebooks import find_lecture
    from bnp.building.presenting import present
    from bnp.student import work_folder

    lecture = find_lecture(options.lecture, [work_folder.find(None), course.ROOT])
    print(f"Presenting {lecture}. Press Ctrl+C here when you have finished.", flush=True)
    present(lecture, options.jupyter_options)


def _build_exercises(options: argparse.Namespace) -> None:
    from bnp.building.exercises import build_exercises

    changed = build_exercises(options.course)
    print("\n".join(f"Wrote {path}" for path in changed) or "The sheets are up to date.")


def _build_outputs(options: argparse.Namespace) -> None:
    from bnp.building.running import store_outputs

    for path in options.notebooks:
        print(f"{path}: {'stored new outputs' if store_outputs(path) else 'unchanged'}")


def _build_slides(options: argparse.Namespace) -> None:
    from bnp.building.notebooks import find_lecture
    from bnp.building.slides import write_decks

    named = dict.fromkeys(find_lecture(name, [course.ROOT]) for name in options.lectures)
    lectures = list(named) or course.notebooks(course.ROOT, "lectures")
    write_decks(lectures, options.out, sliders=not options.still)
    print(f"Wrote the decks to {options.out}. To take them elsewhere, copy the whole folder.")


def _build_site(options: argparse.Namespace) -> None:
    from bnp.building.site import build_site

    build_site(options.out, options.solutions, sliders=not options.still)
    print(f"Wrote the site: open {options.out / 'index.html'}")


def _build_pack(options: argparse.Namespace) -> None:
    from bnp.building.pack import build_pack

    build_pack(options.course, options.out)
    print(f"Wrote {options.out}")
