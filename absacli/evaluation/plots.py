"""Pictures of an error analysis and of a training run."""

import logging
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, BinaryIO

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.ticker import MaxNLocator

from absacli.evaluation.analysis import Analysis, Tally
from absacli.evaluation.metrics import Sums

log = logging.getLogger(__name__)

MAX_LABELS = 14
_BLUE, _RED = "#2a78b5", "#c8503c"
# matplotlib's own font has Latin, Greek, Cyrillic and Arabic letters only.
_MORE_FONTS = ("Noto Sans CJK JP", "Noto Sans Thai", "Noto Sans Devanagari", "Arial Unicode MS", "SimHei")


def plot_errors(analysis: Analysis, out: BinaryIO, format: str) -> None:
    tally = analysis.total
    grid = [["causes", "elements"]]
    if names := list(tally.confusions):
        grid.append([names[0], names[-1]])
    if analysis.task.dimensional:
        grid.append(["rmse", "spread"])
    heights = [1 if row[0] == "causes" else 2.1 for row in grid]
    with _figure(out, format, 13, 3 * sum(heights) + 0.4) as figure:
        figure.suptitle(f"{tally.counts['errors']:,} errors in {analysis.task.name}", weight="bold")
        axes = figure.subplot_mosaic(grid, height_ratios=heights)  # type: ignore[arg-type]
        _bars(axes["causes"], tally.causes, "Errors by cause")
        _bars(axes["elements"], tally.elements, "Wrong elements of near misses")
        for element, met in tally.confusions.items():
            _confusions(axes[element], met, element)
        if analysis.task.dimensional:
            _error_map(axes["rmse"], tally)
            _spread(axes["spread"], analysis.gold_values)


def plot_training(history: Sequence[Mapping[str, Any]], out: BinaryIO, format: str) -> None:
    measure = "rmse" if any("dev_rmse" in epoch for epoch in history) else "f1"
    curves = (("loss", "Training loss", _RED), (f"dev_{measure}", f"Dev {measure.upper()}", _BLUE))
    with _figure(out, format, 10, 4) as figure:
        for axes, (key, title, colour) in zip(figure.subplots(1, 2), curves, strict=True):
            known = [epoch for epoch in history if None not in (epoch.get("epoch"), epoch.get(key))]
            axes.plot([each["epoch"] for each in known], [each[key] for each in known], "o-", color=colour)
            axes.set(title=title, xlabel="epoch")
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
            axes.grid(alpha=0.3)


@contextmanager
def _figure(out: BinaryIO, format: str, width: float, height: float) -> Iterator[Figure]:
    settings: dict[Any, Any] = {
        "text.parse_math": False,  # a label with two dollar signs stays text
        "svg.fonttype": "none",
        "font.family": ["DejaVu Sans", *filter(get_font_names().__contains__, _MORE_FONTS)],
        "axes.spines.top": False,
        "axes.spines.right": False,
    }
    with matplotlib.rc_context(settings), warnings.catch_warnings(record=True, action="always") as caught:
        yield (figure := Figure((width, height), layout="constrained"))
        figure.savefig(out, format=format, dpi=110)
    if format != "svg" and any("missing from font" in str(each.message) for each in caught or ()):
        log.warning("no installed font has some of the labels' letters. An .svg plot keeps them as text.")


def _bars(axes: Axes, counts: Counter[str], title: str) -> None:
    ranked = dict(counts.most_common())
    axes.bar_label(axes.barh(list(ranked), list(ranked.values()), color=_BLUE), padding=3)
    axes.set(title=title, xticks=[], yticks=range(len(ranked)), ylim=(max(len(ranked), 4) - 0.5, -0.5))
    axes.spines["bottom"].set_visible(False)


def _confusions(axes: Axes, met: Counter[tuple[str | None, str | None]], element: str) -> None:
    used: Counter[str] = Counter()
    for both, count in met.items():
        used.update({label: count for label in both if label})
    labels = [label for label, _ in used.most_common(MAX_LABELS)]
    names = [*(label[:28] for label in labels), *["(others)"] * (len(used) > MAX_LABELS), "(none)"]
    places = {None: len(names) - 1} | {label: at for at, label in enumerate(labels)}
    table = np.zeros((len(names), len(names)))
    for (gold, predicted), count in met.items():
        table[places.get(gold, MAX_LABELS), places.get(predicted, MAX_LABELS)] += count
    shades = table / np.maximum(table.sum(axis=1, keepdims=True), 1)
    axes.imshow(shades, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    _write_cells(axes, table, shades)
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor", size=8)
    axes.set_yticks(range(len(names)), names, size=8)
    axes.set(title=f"{element.capitalize()}, shaded by share of the row", xlabel="predicted", ylabel="gold")


def _write_cells(axes: Axes, table: Sums, shades: Sums) -> None:
    for row, column in np.argwhere(table).tolist():
        colour = "white" if shades[row, column] > 0.55 else "black"
        axes.text(column, row, f"{table[row, column]:,.0f}", ha="center", va="center", color=colour, size=8)


def _error_map(axes: Axes, tally: Tally) -> None:
    table = np.full((8, 8), np.nan)
    for (valence, arousal), count in tally.cells.items():
        rmse = table[arousal - 1, valence - 1] = (tally.squares[valence, arousal] / count) ** 0.5
        axes.text(valence + 0.5, arousal + 0.5, f"{rmse:.2f}\nn={count:,}", ha="center", va="center", size=8)
    axes.imshow(table, cmap="RdYlGn_r", vmin=0, origin="lower", extent=(1, 9, 1, 9), aspect="auto", alpha=0.7)
    axes.set(title="RMSE by gold value", xlabel="valence", ylabel="arousal")


def _spread(axes: Axes, values: Counter[tuple[float, ...]]) -> None:
    if values:
        sizes = 12 + 200 * np.array(list(values.values())) / max(10, *values.values())
        valences, arousals = zip(*values, strict=True)
        axes.scatter(valences, arousals, s=sizes, color=_BLUE, alpha=0.45, linewidths=0)
    axes.set(title="Gold values", xlabel="valence", ylabel="arousal", xlim=(0.8, 9.2), ylim=(0.8, 9.2))
    axes.grid(alpha=0.3)
