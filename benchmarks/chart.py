"""Draws timings as an SVG bar chart."""

from collections.abc import Mapping

from benchmarks.results import Timing

LABELS = {
    "fsmr": "fsmr",
    "floor": "parsing alone",
    "tuned": "tuned script",
    "doit": "doit",
    "dask": "Dask bag",
    "pyyaml": "PyYAML script",
}
# Mid tones, since the page behind an image may be light or dark whatever the system's setting.
INK, ACCENT, BAR = "#767f8a", "#2f81f7", "#8c959f"
WIDTH, LEFT, LONGEST, TOP, STEP = 680, 120, 420, 36, 28


def draw(timings: Mapping[str, Timing], title: str) -> str:
    names = sorted(LABELS.keys() & timings.keys(), key=lambda name: timings[name].seconds)
    height = TOP + STEP * len(names)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" role="img" font-family="system-ui, sans-serif" font-size="14" '
        f'fill="{INK}">',
        f"<title>{title}</title>",
        f'<text x="{LEFT}" y="18" font-weight="600">{title}</text>',
    ]
    for row, name in enumerate(names):
        timing, y = timings[name], TOP + STEP * row
        length = LONGEST * timing.seconds / timings[names[-1]].seconds
        style, fill = (f' fill="{ACCENT}" font-weight="600"', ACCENT) if name == "fsmr" else ("", BAR)
        figures = f"{timing.seconds:.1f} s, {timing.megabytes:,.0f} MB"
        lines += [
            f'<text x="{LEFT - 10}" y="{y + 14}" text-anchor="end"{style}>{LABELS[name]}</text>',
            f'<rect x="{LEFT}" y="{y}" width="{length:.1f}" height="18" rx="2" fill="{fill}"/>',
            f'<text x="{LEFT + length + 8:.1f}" y="{y + 14}"{style}>{figures}</text>',
        ]
    return "\n".join([*lines, "</svg>\n"])
