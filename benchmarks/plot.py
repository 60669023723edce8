"""Draws latencies as bars, one panel a workload."""

from pathlib import Path

from matplotlib.figure import Figure

_OURS, _OTHERS = "#2a7f3f", "#9aa3ad"


def draw(
    times: dict[str, dict[str, float]], floors: dict[str, float | None], caption: str, path: Path
) -> None:
    columns = min(2, len(times))
    rows = -(-len(times) // columns)
    figure = Figure(figsize=(5.5 * columns, 2 * rows + 0.5), layout="constrained")
    for index, (title, bars) in enumerate(times.items()):
        axes = figure.add_subplot(rows, columns, index + 1)
        colors = [_OURS if route.startswith("stablehlo-trt") else _OTHERS for route in bars]
        axes.bar_label(axes.barh(list(bars), list(bars.values()), color=colors), fmt="%.2f", padding=3)
        if floor := floors[title]:
            axes.axvline(floor, color="black", linestyle="--", linewidth=1)
            title += f" (floor {floor:.2f})"
        axes.set_title(title, loc="left", fontsize=11)
        axes.invert_yaxis()
        axes.margins(x=0.15)
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel(f"Milliseconds a call; the dashed line is the hardware floor. {caption}", fontsize=10)
    figure.savefig(path, dpi=110)
