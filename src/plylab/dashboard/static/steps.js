// The steps of a turn. Their names and order come from the agent and from what was recorded.

/** `recall_position` as "Recall position". */
export function stepLabel(name) {
  const words = name.replaceAll("_", " ").trim() || name;
  return words.charAt(0).toUpperCase() + words.slice(1);
}

/** The steps that the side is expected to take, with each of those `seen` after the one before it. */
export function stepsOf(side, seen) {
  const steps = [...side.steps];
  let place = steps[0] === ownStep(side) ? 1 : 0;
  for (const name of seen) {
    if (!steps.includes(name)) steps.splice(place, 0, name);
    place = Math.max(place, steps.indexOf(name) + 1);
  }
  return steps;
}

/** The step named after the player, which lasts for the whole turn. */
export const ownStep = ({ player }) => player.split(":").at(-1);

/** No name comes twice in a turn, unless it was resumed and has begun again. */
export function withSteps(done, more) {
  return more.reduce((all, step) => (all.some(({ station }) => station === step.station) ? [step] : [...all, step]), done);
}
