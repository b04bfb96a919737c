"""The answer, the method and the limits, in sentences that are true of one experiment."""

from collections.abc import Iterator, Mapping, Sequence

from plylab.analysis.contrasts import games_to_detect
from plylab.core.study import BARE
from plylab.results.figures import Effect, HeadToHead, Match
from plylab.results.report import Report
from plylab.results.text import counted
from plylab.results.wording import STILL_LEARNING, doubt, elo_phrase, labelled, listed, sought_elo
from plylab.store.findings import ENDGAME_PIECES, OPENING_MOVES, Design


def answer(
    design: Design,
    report: Report,
    effects: Sequence[Effect],
    pairings: Sequence[HeadToHead],
    match: Match | None,
) -> str:
    if match:
        return match.sentence
    layers = [effect for effect in effects if effect.kind == "layer"]
    rated = [standing for standing in report.standings if standing.rating]
    if design.arms and not layers:
        return labelled(_too_early(design), simulated=report.simulated)
    if not rated or (len(rated) == 2 and not pairings):
        sentence = "Too few games have a result that counts, so there is no answer."
        return labelled(sentence, simulated=report.simulated)
    if len(rated) == 2 and (report.provisional or not layers):
        return pairings[0].sentence
    if len(layers) == 1 and not design.arms:
        return layers[0].sentence
    if design.arms:
        sentence = _layers(design, layers)
    elif 1 < len(layers) <= 3:
        advice = [effect for effect in effects if effect.kind == "engine_advice"]
        sentence = _layers(design, layers + advice if len(advice) == 1 else layers)
    else:
        sentence = _leader(report)
    return labelled(sentence, simulated=report.simulated, provisional=report.provisional)


def _too_early(design: Design) -> str:
    training = [game for game in design.games if game.phase == "train"]
    if any(game.awaited for game in training):
        done = sum(game.white_points is not None for game in training)
        return (
            f"The study is still training, with {done:,} of "
            f"{counted(len(training), 'training game')} played, so there is no answer yet."
        )
    return "The study's test games do not link all its arms yet, so there is no answer yet."


def _layers(design: Design, layers: Sequence[Effect]) -> str:
    parts, unclear, more = [], [], 0
    subjects = [effect.label.partition(": ")[0] for effect in layers]
    for effect, subject in zip(layers, subjects, strict=True):
        elo = effect.method_elo or effect.elo
        name = subject if subjects.count(subject) == 1 else effect.label
        name = effect.name if design.arms else name
        note = f" [{effect.note}]".replace(STILL_LEARNING, "still learning") if effect.note else ""
        parts.append(f"{elo_phrase(elo)} for {name}{note}")
        if elo.holds(0):
            unclear.append(name)
            more = max(more, effect.more_games or 0)
    runs = max(len(effect.repeats) for effect in layers)
    on = f"On {design.agent_specs[BARE].get('model')}" if design.arms else "In this tournament"
    sentence = f"{on}{f', across {runs} learning runs,' if runs else ''} the effect is "
    sentence += listed(parts)
    if unclear:
        sentence += f"; the games cannot tell {listed(unclear)} from no effect"
        if runs:
            sentence += ", and more repeats would narrow that"
        elif more:
            sentence += f", and settling that would take about {counted(more, 'more game')}"
    return f"{sentence}."


def _leader(report: Report) -> str:
    first, second = report.standings[:2]
    lead = report.ratings.contrast({first.agent: 1, second.agent: -1}).interval
    field = [standing for standing in report.standings if standing.group == first.group]
    mutual = report.crosstable[first.agent].get(second.agent)
    games = first.score.games + second.score.games - (mutual.games if mutual else 0)
    more = games_to_detect(sought_elo(lead), lead, games) if lead.holds(0) else None
    where = " in the largest group that games link" if report.groups > 1 else ""
    moving = ", with learning going on," if first.learning or second.learning else ","
    if round(lead.value) == 0:
        return (
            f"{first.agent} and {second.agent} are rated highest of {len(field):,}{where}{moving} "
            f"level at {elo_phrase(lead)}{doubt(lead, more)}{' by these two' if more else ''}."
        )
    return (
        f"{first.agent} is rated highest of {len(field):,}{where}{moving} ahead of {second.agent} "
        f"by {elo_phrase(lead)}{doubt(lead, more)}{' by these two' if more else ''}."
    )


def method(
    design: Design,
    effects: Sequence[Effect],
    pairings: Sequence[HeadToHead],
    *,
    graded: bool,
) -> Iterator[str]:
    games = [game for game in design.games if game.counted]
    if design.arms:
        yield "Every on/off combination of the study's layers is an agent of its own."
        if any(game.phase == "train" for game in design.games):
            yield "Learning agents train against the bare one, and are frozen for the test."
        yield "Only test games count. A layer's effect is its Shapley value over those agents."
    if not games:
        return
    yield (
        f"Ratings are a Bradley-Terry fit to {counted(len(games), 'game')}, with a draw as half "
        "a win, a term for colour and weak priors. All intervals are 95%."
    )
    if all(game.pair is not None for game in games) and design.kind != "imported":
        yield "Games are scheduled in pairs: one opening, played with both colours."
    kinds = {pairing.interval for pairing in pairings}
    if "sequence" in kinds:
        yield "Head-to-head intervals are confidence sequences, which may be watched during play."
    if "profile" in kinds:
        yield "Head-to-head intervals come from the profile likelihood of whole pairs."
    if "unpaired" in kinds:
        yield "Where games are not in pairs, a head-to-head interval takes each as independent."
    if any(effect.share for effect in effects):
        yield "Shares of the total have Fieller intervals."
    if any(effect.method_elo for effect in effects):
        yield "The claim about the method is a t interval across repeats, each rated on its own."
    if any(effect.more_games for effect in effects) or any(p.more_games for p in pairings):
        yield (
            "Counts of further games are rough: they would find the estimate, or 50 Elo if that "
            "is more, four times in five."
        )
    if graded:
        yield (
            f"The endgame has at most {ENDGAME_PIECES} pieces besides kings and pawns; otherwise "
            f"the opening is moves 1 to {OPENING_MOVES}. Loss intervals are clustered by game."
        )


def limits(
    design: Design, report: Report, effects: Sequence[Effect], idle_tools: Mapping[str, list[str]]
) -> Iterator[str]:
    if report.simulated:
        yield "Results of simulated models say nothing about language models."
    if report.provisional:
        yield "Games remain, and intervals for ratings and effects hold only at the planned end."
    if design.match:
        yield (
            "The match stops on its score, so the Elo estimates are biased towards the verdict "
            "and their intervals may miss more often than 5%."
        )
    if any(standing.learning for standing in report.standings):
        yield "Agents rated while they learned are moving targets, which the intervals ignore."
    if any(effect.method_elo for effect in effects):
        yield "Only the interval across repeats is about the method; the others are about agents."
    elif any(arm["repeat"] for arm in design.arms.values()):
        yield "The intervals are about these frozen agents: another learning run could differ more."
    if any(effect.kind == "total" and effect.elo.holds(0) for effect in effects):
        yield "Shares are withheld, because the total's interval includes zero."
    specs = design.agent_specs.values()
    if any("engine" in spec.get("tools", ()) or spec.get("player") == "assisted" for spec in specs):
        yield "An agent with engine advice measures the engine as well as its model."
    for tool in sorted({tool for tools in idle_tools.values() for tool in tools}):
        yield f"The {tool} tool was switched on but had no source, so no result measures it."
    if len(effects) > 1 or len(report.standings) > 2:
        yield "Each interval stands alone: among many, about one in twenty will miss."
    if report.groups > 1:
        yield f"No games link the {report.groups:,} groups, so their ratings cannot be compared."
    if report.games_set_aside:
        yield f"Left out: {counted(report.games_set_aside, 'game')} set aside without a result."
    if capped := report.terminations.get("ply_limit"):
        yield f"The ply limit made {counted(capped, 'draw')}, which can hide a difference."
    if design.spec.get("openings") == "start":
        yield "Every game began from one position, so games may repeat and intervals be too narrow."
    if design.kind == "imported":
        yield "Imported games follow no known design, and each player is given one fixed strength."
    yield "Ratings compare the players of this experiment, and are on no outside scale."
