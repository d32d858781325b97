"""Lists errors or warnings with their source lines."""

from collections import Counter
from collections.abc import Sequence
from xml.etree.ElementTree import Element

from fsmr.diagnostics import Diagnostic
from fsmr.web.markup import tag
from fsmr.wording import counted

_OPEN = 10  # shown at once, so that the rest of the page stays in reach
_FOLD = 250  # a closed fold costs the browser no layout, and its text can still be searched
MOST = 5000


def problem_list(problems: Sequence[Diagnostic], level: str) -> Element:
    listed = problems[:MOST]
    parts = [_problem(each, level) for each in listed[:_OPEN]]
    if len(problems) > _OPEN:
        by_job = Counter(each.job or "no job" for each in problems).most_common(12)
        parts.insert(0, tag("p.tally", *(tag("span", f"{job} ", tag("b", f"{n:,}")) for job, n in by_job)))
    for start in range(_OPEN, len(listed), _FOLD):
        fold = listed[start : start + _FOLD]
        summary = tag(
            "summary", f"{start + 1:,} to {start + len(fold):,} ", tag("span.dim", f"from {_place(fold[0])}")
        )
        parts.append(tag("details", summary, *(_problem(each, level) for each in fold)))
    if hidden := len(problems) - len(listed):
        parts.append(
            tag("p.dim", f"And {counted(hidden, f'more {level}')}. fsmr build --json lists them all.")
        )
    return tag("div", *parts)


def _problem(problem: Diagnostic, level: str) -> Element:
    job = tag("span.dim", f"job {problem.job}") if problem.job else None
    source = tag("span.dim", f"source {problem.source}") if problem.source else None
    return tag(
        f"article.{level}",
        tag("p.place", tag("code", _place(problem)), job, source),
        tag("p.message", problem.message),
        _excerpt(problem),
        tag("pre", problem.trace) if problem.trace else None,
        tag("p.hint", problem.hint) if problem.hint else None,
    )


def _place(problem: Diagnostic) -> str:
    parts = [problem.path or "fsmr", problem.line, problem.line and problem.column]
    return ":".join(str(part) for part in parts if part)


def _excerpt(problem: Diagnostic) -> Element | None:
    text, caret = problem.excerpt, problem.caret
    if text is None:
        return None
    gutter = tag("span.gutter", str(problem.line or ""))
    if caret is None:
        return tag("pre", gutter, text)
    return tag("pre", gutter, text[:caret], tag("mark", text[caret : caret + 1] or " "), text[caret + 1 :])
