"""Dollars, tokens and latency, by agent, model, station and day."""

from dataclasses import asdict
from typing import Any, NamedTuple

from asyncpg import Record
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from plylab.dashboard import filters
from plylab.dashboard.api import FLAG, NUMBER, TEXT, api_route, integer, many, nullable, record
from plylab.dashboard.cache import cached
from plylab.dashboard.cost_plot import daily_figure
from plylab.dashboard.pages import render
from plylab.dashboard.site import Site, experiment_parameter, site_of
from plylab.reports.plots import Drawing
from plylab.results.spend import agent_spend, experiment_spend
from plylab.store.queries.costs import experiment_of_agent, read_costs
from plylab.store.server.pool import Pool

SPLITS = ("agent", "model", "station", "day")
ROWS_SHOWN = 60


class Costs(NamedTuple):
    figures: dict[str, Any]
    plot: Drawing | None  # of each day


async def _load(pool: Pool, experiment_id: int | None, agent_id: int | None) -> Costs:
    costs: dict[str, Any] = {"total": None} | {f"by_{split}": [] for split in SPLITS}
    for row in await read_costs(pool, experiment_id, agent_id):
        split = row["split"]
        if split == "total":
            costs["total"] = _usage(row)
        else:
            key = row["agent" if split == "agent" else "key"]
            costs[f"by_{split}"].append({split: key, **_usage(row)})
    costs["by_day"].sort(key=lambda each: each["day"], reverse=True)
    return Costs(costs, daily_figure(costs["by_day"]))


def _usage(row: Record) -> dict[str, Any]:
    spend = agent_spend if row["split"] == "agent" else experiment_spend
    counts = ("failed_calls", "timed_calls", "cache_read_tokens", "cache_write_tokens")
    tokens_in = int(row["fresh_tokens"] + row["cache_read_tokens"] + row["cache_write_tokens"])
    return {
        **asdict(spend([row])),
        **{name: int(row[name]) for name in (*counts, "output_tokens")},
        "input_tokens": tokens_in,
        "cached_share": int(row["cache_read_tokens"]) / tokens_in if tokens_in else None,
        **{name: row[name] for name in ("median_ms", "p95_ms", "simulated")},
    }


async def cached_costs(site: Site, scope: int | None, agent: int | None = None) -> Costs:
    """Of one experiment or of all, or of one agent in its experiment."""
    return await cached(site, ("costs", agent), scope, lambda: _load(site.pool, scope, agent))


async def _costs(request: Request) -> tuple[int | None, int | None, Costs]:
    """The experiment and agent that the query names, and their costs."""
    site = site_of(request)
    named = scope = await experiment_parameter(request, site.pool)
    agent = filters.agent_parameter(request)
    if agent is not None:
        own = await experiment_of_agent(site.pool, agent)
        if own is None:
            raise HTTPException(404, f"There is no agent {agent}.")
        scope = named or own
    return named, agent, await cached_costs(site, scope, agent)


async def costs_json(request: Request) -> Response:
    *_, costs = await _costs(request)
    return JSONResponse(costs.figures)


async def costs_page(request: Request) -> Response:
    experiment_id, agent, costs = await _costs(request)
    values = {
        **costs.figures,
        **await filters.menus(request, experiment_id, agent),
        "chosen": {"experiment": request.query_params.get("experiment"), "agent": agent},
        "plot": costs.plot,
        "rows_shown": ROWS_SHOWN,
    }
    return render(request, "costs.html", values)


_USAGE = {
    **{f"{kind}_calls": integer() for kind in ("reserved", "unpriced", "failed", "timed")},
    **{f"{kind}_tokens": integer() for kind in ("input", "output", "cache_read", "cache_write")},
    **dict.fromkeys(("cost_usd", "cached_share", "median_ms", "p95_ms"), nullable(NUMBER)),
    "calls": integer(),
    "notional_usd": NUMBER,
    "reserved_usd": NUMBER,
    "simulated": FLAG,
}
_AGENT = nullable(record(id=integer(), name=TEXT, experiment=TEXT, simulated=FLAG))

ROUTES = [
    Route("/costs", costs_page),
    api_route(
        "/api/costs",
        costs_json,
        "Dollars, tokens and latency of model calls. Input tokens include cached ones.",
        query=[filters.PARAMETERS["experiment"], filters.PARAMETERS["agent"]],
        gives=record(
            total=nullable(record(**_USAGE)),
            by_agent=many(record(agent=_AGENT, **_USAGE)),
            by_model=many(record(model=TEXT, **_USAGE)),
            by_station=many(record(station=TEXT, **_USAGE)),
            by_day=many(record(day=TEXT, **_USAGE)),
        ),
    ),
]
