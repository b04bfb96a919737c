"""Tools that were switched on, but had nothing to consult, and so played no part."""

from collections.abc import Mapping
from dataclasses import replace

from plylab.results.provenance import Provenance
from plylab.store.queries.findings import Design


def tools_without_source(design: Design, provenance: Provenance) -> dict[str, list[str]]:
    """By agent."""
    lacking = set()
    if (settings := design.spec.get("tools")) is not None:
        if not (settings.get("syzygy_path") or settings.get("lichess_tablebase")):
            lacking.add("tablebase")
        # Each worker records its code, and its Stockfish if it has one.
        if provenance.code_versions and not (
            provenance.engines or settings.get("lichess_cloud_eval")
        ):
            lacking.add("engine")
    return {
        name: [tool for tool in spec.get("tools", ()) if tool in lacking]
        for name, spec in design.agent_specs.items()
    }


def without_tools(design: Design, idle: Mapping[str, list[str]]) -> Design:
    specs = {
        name: spec | {"tools": [tool for tool in spec.get("tools", ()) if tool not in idle[name]]}
        for name, spec in design.agent_specs.items()
    }
    return replace(design, agent_specs=specs)
