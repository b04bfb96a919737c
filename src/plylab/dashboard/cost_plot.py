"""Spending by day, as columns on a calendar in which idle days stay empty."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import Any

from markupsafe import Markup

from plylab.reports.plots import Drawing, svg
from plylab.reports.plots.axes import Format, compact, linear_axis
from plylab.results.text import counted, dollars

_FEWEST_DAYS, _MOST_DAYS = 14, 60
_TOP, _BOTTOM = 20, 150

Day = Mapping[str, Any]


def daily_figure(days: Sequence[Day]) -> Drawing | None:
    """Dollars, or tokens when no day has any. None without calls."""
    if not days:
        return None
    by_date = {date.fromisoformat(day["day"]): day for day in days}
    last = max(by_date)
    span = min(max((last - min(by_date)).days + 1, _FEWEST_DAYS), _MOST_DAYS)
    dates = [last - timedelta(back) for back in reversed(range(span))]
    shown = {when: by_date[when] for when in dates if when in by_date}
    caption = f"{counted(sum(day['calls'] for day in shown.values()), 'call')}, by UTC day."
    write: Format
    if any(day["cost_usd"] for day in shown.values()):
        title, parts, write, unit = "Cost by day", ["billed", "notional"], dollars, "$"
        amounts = {
            when: (max(0, (day["cost_usd"] or 0) - day["notional_usd"]), day["notional_usd"])
            for when, day in shown.items()
        }
        if any(day["unpriced_calls"] or day["reserved_calls"] for day in shown.values()):
            caption += " Calls without a price or a known cost are left out."
    else:
        title, parts, write, unit = "Tokens by day", ["in", "out"], compact, ""
        amounts = {when: (day["input_tokens"], day["output_tokens"]) for when, day in shown.items()}
        caption += " Tokens stand in for dollars because no call has a cost above zero."
    if len(shown) < len(days):
        caption += f" Only the last {span} days are drawn."
    drawn = _columns(dates, amounts, title, parts, write, unit)
    return Drawing(title, drawn, caption, any(day["simulated"] for day in shown.values()))


def _columns(
    dates: Sequence[date],
    amounts: Mapping[date, Sequence[float]],
    title: str,
    parts: Sequence[str],
    write: Format,
    unit: str,
) -> Markup:
    axis = linear_axis(map(sum, amounts.values()))
    drawn, hints = [], []
    left = 0.1
    slot = (1 - left) / len(dates)
    for tick in axis.ticks:
        y = axis.place(tick, _BOTTOM, _TOP)
        drawn.append(svg.line("plot-grid" if tick else "plot-zero", 0, y, 1, y))
        drawn.append(svg.text("plot-quiet", unit + compact(tick), 0, y - 4))
    for place, when in enumerate(dates):
        x, below = left + place * slot, 0.0
        for series, amount in enumerate(amounts.get(when, ())):
            top, bottom = (axis.place(end, _BOTTOM, _TOP) for end in (below + amount, below))
            across, width = svg.percent(x + slot * 0.15), svg.percent(slot * 0.7)
            bar = svg.tag("rect", "plot-bar", x=across, y=top, width=width, height=bottom - top)
            if amount:
                hints.append(f"{when}: {write(amount)} {parts[series]}")
                drawn.append(svg.coloured(series, hints[-1], bar))
            below += amount
        if (len(dates) - 1 - place) % (len(dates) // 4) == 0:
            anchor, at = ("end", 1.0) if when == dates[-1] else ("middle", x + slot / 2)
            drawn.append(svg.text("plot-quiet", f"{when.day} {when:%b}", at, _BOTTOM + 17, anchor))
    used = [(n, part) for n, part in enumerate(parts) if any(each[n] for each in amounts.values())]
    key, height = svg.legend(used, _BOTTOM + 20)
    return svg.frame(title, f"{'; '.join(hints)}.", height, [*drawn, *key])
