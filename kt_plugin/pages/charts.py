"""Charts as SVG, coloured by `reports.css`. Text passes through `format_html`; coordinates are numbers."""

from collections.abc import Iterable, Mapping, Sequence
from math import isnan
from typing import Any, NamedTuple

from django.utils.formats import date_format
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _

from kt_plugin.pages.wording import LABELS, URGENT_FIRST, estimate, percent
from kt_plugin.reports.changes import Level
from kt_plugin.reports.classroom import Tally
from kt_plugin.reports.mastery import MasteryStep

Point = tuple[float, float]

# Each is drawn from the point that it marks.
SHAPES = {
    "right": "m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0",
    "partial": "m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0",
    "wrong": "m-3.2-3.2l6.4 6.4m0-6.4l-6.4 6.4",
    "flagged": "m0-5.5l5.5 5.5l-5.5 5.5l-5.5-5.5z",
}


def _tag(name: str, kind: str, text: Any = "", **attributes: float | str) -> str:
    """Attribute values are ours, never a user's."""
    values = "".join(
        f' {key.replace("_", "-")}="{value if isinstance(value, str) else round(value, 1)}"'
        for key, value in attributes.items()
    )
    return f'<{name} class="kt-{kind}"{values}>{format_html("{}", text) if text else ""}</{name}>'


def _svg(kind: str, width: int, height: int, label: str, parts: Iterable[str], stretch: bool = False) -> SafeString:
    return format_html(
        '<svg class="kt-chart kt-{}" viewBox="0 0 {} {}" preserveAspectRatio="{}" role="img" aria-label="{}">{}</svg>',
        *(kind, width, height, "none" if stretch else "xMinYMid", label, mark_safe("".join(parts))),
    )


def _line(kind: str, points: Iterable[Point]) -> str:
    return _tag("polyline", kind, points=" ".join(f"{x:.1f},{y:.1f}" for x, y in points))


def _marks(shape: str, points: Iterable[Point]) -> str:
    return _tag("path", shape, d="".join(f"M{x:.1f} {y:.1f}{SHAPES[shape]}" for x, y in points))


class Frame(NamedTuple):
    """Where a plot lies in its picture. Both of its axes run from 0 to 1."""

    left: float
    top: float
    right: float
    bottom: float

    def at(self, x: float, y: float) -> Point:
        return self.left + x * (self.right - self.left), self.bottom - y * (self.bottom - self.top)

    def levels(self, shares: Iterable[float]) -> list[str]:
        return [
            _line("rule", [self.at(0, share), self.at(1, share)])
            + _tag("text", "tick", percent(share), x=self.left - 8, y=self.at(0, share)[1] + 4, text_anchor="end")
            for share in shares
        ]

    def caption(self, x: float, text: Any, below: float = 18, anchor: str = "middle") -> str:
        return _tag("text", "tick", text, x=self.at(x, 0)[0], y=self.bottom + below, text_anchor=anchor)


def status_bar(tally: Tally, urgent_first: bool = False) -> SafeString:
    parts, words, start = [], [], 0.0
    for status in URGENT_FIRST if urgent_first else LABELS:
        if count := getattr(tally, status):
            width = 100 * count / sum(tally)
            parts.append(_tag("rect", status, x=start, width=width, height=10))
            words.append(f"{LABELS[status]}: {count}")
            start += width
    return _svg("meter", 100, 10, ", ".join(words) or str(LABELS["not_started"]), parts, stretch=True)


def share_bar(share: float) -> SafeString:
    parts = [_tag("rect", "not_started", width=100, height=10), _tag("rect", "mastered", width=100 * share, height=10)]
    return _svg("meter", 100, 10, percent(share), parts, stretch=True)


def push_bar(change: float, widest: float) -> SafeString:
    """A bar from the middle: to the right for what raises a chance, to the left for what lowers it."""
    width = 48 * abs(change) / widest
    kind, start, label = ("mastered", 50, _("Raises")) if change > 0 else ("needs_help", 50 - width, _("Lowers"))
    parts = [
        _tag("rect", kind, x=start, y=1.5, width=width, height=7),
        _tag("rect", "axis", x=49.6, width=0.8, height=10),
    ]
    return _svg("push", 100, 10, label, parts, stretch=True)


def _estimates(
    frame: Frame, across: Sequence[float], figures: Sequence[Sequence[float]], goal: float
) -> tuple[list[Point], list[str]]:
    """From each proficiency with its range's ends: the proficiencies' points, and the drawing behind them."""
    points, lows, highs = (list(map(frame.at, across, column)) for column in zip(*figures, strict=True))
    left, top = frame.at(0, 1)
    mastered = _tag("rect", "goal", x=left, y=top, width=frame.right - left, height=frame.at(0, goal)[1] - top)
    return points, [mastered, *frame.levels((0, 0.5, 1)), _line("range", highs + lows[::-1])]


def proficiency_trail(
    steps: Sequence[MasteryStep], shapes: Sequence[str], goal: float, ends: tuple[str, str], size: tuple[int, int]
) -> SafeString:
    """Proficiency and its range after each answer, each marked with one of `SHAPES`.

    Above `goal` is mastered. `ends` captions the first answer and the last.
    """
    width, height = size
    frame, across = Frame(42, 10, width - 10, height - 26), [(place + 0.5) / len(steps) for place in range(len(steps))]
    points, parts = _estimates(frame, across, [step[-3:] for step in steps], goal)
    parts.append(_line("trail", points))
    parts += [_marks(shape, (at for at, own in zip(points, shapes, strict=True) if own == shape)) for shape in SHAPES]
    parts += [frame.caption(0, ends[0], 20, "start"), frame.caption(1, ends[1], 20, "end")]
    label = _("Proficiency after each answer, from %(first)s to %(last)s")
    figures = {"first": estimate(steps[0].proficiency), "last": estimate(steps[-1].proficiency)}
    return _svg("plot", width, height, label % figures, parts)


def class_timelines(levels: Sequence[Level], goal: float, turn: float | None) -> dict[str, SafeString]:
    """The style sheet shows the one that suits the screen."""
    sizes = {"wide": (1000, 220), "medium": (600, 200), "narrow": (300, 180)}
    return {name: _class_timeline(levels, goal, turn, *size) for name, size in sizes.items()}


def _class_timeline(levels: Sequence[Level], goal: float, turn: float | None, width: int, height: int) -> SafeString:
    """The class's proficiency by date, with a line just before the period that ends at `turn`."""
    frame, first, last = Frame(42, 10, width - 10, height - 26), levels[0], levels[-1]
    across = [0.02 + 0.96 * (level.end - first.end) / (last.end - first.end) for level in levels]
    points, parts = _estimates(frame, across, [level[-3:] for level in levels], goal)
    parts += [_line("observed", points), _marks("right", points)]
    means = zip(across, (level.mean_score for level in levels), strict=True)
    parts.append(_marks("partial", (frame.at(x, mean) for x, mean in means if not isnan(mean))))
    for place in (place for place, level in enumerate(levels) if place and level.end == turn):
        middle = (across[place - 1] + across[place]) / 2
        parts.append(_line("expected", [frame.at(middle, 0), frame.at(middle, 1)]))
    parts += [frame.caption(0, date_format(first.day), 20, "start"), frame.caption(1, date_format(last.day), 20, "end")]
    figures = "; ".join(f"{date_format(level.day)}: {estimate(level.proficiency)}" for level in levels)
    return _svg("plot", width, height, _("Class proficiency by date. %s") % figures, parts)


def learning_curve(observed: Sequence[float], predicted: Sequence[float]) -> SafeString:
    frame = Frame(44, 10, 530, 226)
    across = [(place + 0.5) / len(observed) for place in range(len(observed))]
    seen = list(map(frame.at, across, observed))
    parts = [*frame.levels((0, 0.25, 0.5, 0.75, 1)), *(frame.caption(x, n) for n, x in enumerate(across, 1))]
    parts += [_line("expected", map(frame.at, across, predicted)), _line("observed", seen), _marks("right", seen)]
    parts.append(frame.caption(0.5, _("Each student's 1st, 2nd, 3rd… answer on this skill"), 38))
    label = _("Mean mark on each successive answer: %s") % ", ".join(map(percent, observed))
    return _svg("plot kt-curve", 540, 270, label, parts)


def calibration(bins: Sequence[Mapping[str, float]]) -> SafeString:
    """Each dot's area grows with its share of the answers."""
    frame, ticks = Frame(44, 12, 400, 256), (0, 0.25, 0.5, 0.75, 1)
    most = max(row["attempts"] for row in bins)
    parts = [*frame.levels(ticks), *(frame.caption(x, percent(x)) for x in ticks)]
    parts += [_line("expected", [frame.at(0, 0), frame.at(1, 1)]), frame.caption(0.5, _("Predicted chance"), 38)]
    for row in bins:
        x, y = frame.at(row["predicted"], row["observed"])
        parts.append(_tag("circle", "right", cx=x, cy=y, r=2 + 6 * (row["attempts"] / most) ** 0.5))
    pairs = ", ".join(f"{percent(row['predicted'])}: {percent(row['observed'])}" for row in bins)
    return _svg("plot kt-calibration", 420, 300, _("Share right at each predicted chance. %s") % pairs, parts)


def tree(outcome: str, parents: Mapping[str, str | None], labels: Mapping[str, Any]) -> SafeString:
    """A row of features, each with an arrow from the outcome above it, and one from its parent before it."""
    step, box = 180, 144
    width = step * len(parents)
    middles = {feature: step * (place + 0.5) for place, feature in enumerate(parents)}

    def node(x: float, y: float, text: Any) -> str:
        frame = _tag("rect", "node", x=x - box / 2, y=y, width=box, height=36, rx=8)
        return frame + _tag("text", "name", text, x=x, y=y + 23, text_anchor="middle")

    parts = [node(width / 2, 2, outcome)]
    for feature, parent in parents.items():
        x = middles[feature]
        parts += [_tag("path", "arrow", d=f"M{width / 2} 38V66H{x}V98m-4-6l4 6l4-6"), node(x, 100, labels[feature])]
        if parent:
            parts.append(_tag("path", "arrow", d=f"M{middles[parent] + box / 2} 118H{x - box / 2 - 2}m-6-4l6 4l-6 4"))
    label = _("Each feature depends on the outcome and on the feature before it: %s")
    return _svg("plot kt-tree", width, 140, label % ", ".join(str(labels[feature]) for feature in parents), parts)


def key_mark(shape: str) -> SafeString:
    """For a legend: one of `SHAPES`, or the class of a line."""
    drawn = _marks(shape, [(10, 7)]) if shape in SHAPES else _line(shape, [(0, 7), (20, 7)])
    return mark_safe(f'<svg class="kt-chart kt-key" viewBox="0 0 20 14" aria-hidden="true">{drawn}</svg>')
