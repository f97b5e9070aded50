"""How a solution and a written answer are marked out in a notebook."""

import re

from helpers.grading.sheets import WRITTEN_MARKER

WRITTEN = re.compile(r"(\w+)".join(map(re.escape, WRITTEN_MARKER.split("{}"))))

# nbgrader's markers. In Markdown they may be comments, which do not show as headings.
_MARKER = r"(?:### |<!-- ){} SOLUTION(?: -->)?[ \t]*"
SOLUTION = re.compile(
    rf"^(?P<indent>[ \t]*){_MARKER.format('BEGIN')}\n(?P<body>.*?)^[ \t]*{_MARKER.format('END')}$",
    re.MULTILINE | re.DOTALL,
)
