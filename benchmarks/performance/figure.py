"""One measured figure, beside what it is compared with."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Figure:
    """`met` is None for a figure that is reported, and has no target."""

    name: str
    measured: str
    baseline: str = ""
    target: str = ""
    met: bool | None = None

    def row(self) -> str:
        verdict = {True: "met", False: "MISSED", None: ""}[self.met]
        return f"| {' | '.join((self.name, self.measured, self.baseline, self.target, verdict))} |"


HEADING = "| Figure | Measured | Baseline | Target | |\n|---|---|---|---|---|"
