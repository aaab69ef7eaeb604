// What tests of whole runs share: an agent that takes as long as the test says, and ways to read what happened.

/** `answer(script)` keeps the model silent until `open()`. */
export function latch() {
  let open = () => {};
  const opened = new Promise((resolve) => {
    open = () => resolve(undefined);
  });
  return { open, answer: (script) => () => opened.then(() => script) };
}

const nameOf = ({ phaseId }) => phaseId.replace(/^r[a-z0-9]{6}-/, '');

/** The agents in the order that they first spoke, by phase id without the run's. */
export const started = (team) => [...new Set(team.model.requests.map(nameOf))];

export const requestsOf = (team, name) => team.model.requests.filter((request) => nameOf(request) === name);

/** Waits for an agent's nth request to the model, from 1. */
export const asks = (team, name, nth = 1) =>
  team.until(() => requestsOf(team, name)[nth - 1], `request ${nth} of ${name}`);

export const stages = (state) => state.phase_history.map(({ phase }) => phase);

/** Presses Send back, and fills in its form. */
export async function sendBack(team, changes, checkpoint) {
  await team.press('Send back', checkpoint);
  const form = await team.until(() => team.slack.views.find((view) => view.type === 'modal' && view.open));
  await team.slack.submit(form, { changes });
}
