import { finish, steps } from '../playground/model/steps.ts';
import { runScript, task, write } from '../test/support/shop.ts';
import { median, spread, table } from './figures.ts';
import { repository, times, withBot } from './workload.ts';

const TURN_MS = 2000;
const WORKERS = 6;
const ROUNDS = 3;

/** A task's id, its model turns, and what it depends on. */
const GRAPH = [
  ['a', 3, []],
  ['b', 2, []],
  ['c', 4, []],
  ['d', 2, []],
  ['e', 5, []],
  ['f', 3, []],
  ['g', 2, []],
  ['h', 3, ['a']],
  ['i', 4, ['b', 'd']],
  ['j', 2, ['c']],
  ['k', 3, ['h', 'g']],
  ['l', 2, ['e', 'i']],
];

/** No schedule beats the longest chain, or all the work spread evenly. */
function bestTurns() {
  const chain = (id) => {
    const [, turns, after] = GRAPH.find(([name]) => name === id);
    return turns + Math.max(0, ...after.map(chain));
  };
  return Math.max(...GRAPH.map(([id]) => chain(id)), GRAPH.reduce((sum, [, turns]) => sum + turns, 0) / WORKERS);
}

function once() {
  const tasks = GRAPH.map(([id, , depends_on]) => task(id, { depends_on }));
  const work = (id, turns) => steps(...times(turns - 1, (n) => write(`${id}.txt`, `Draft ${n}\n`)), finish());
  const script = runScript(tasks, Object.fromEntries(GRAPH.map(([id, turns]) => [`task-${id}`, work(id, turns)])));
  return withBot({ files: repository(), script, model: { turnMs: TURN_MS } }, async (rig) => {
    await rig.slack.command(`run ${WORKERS}:executor Write twelve files`);
    await rig.approve('before_subagent_dispatch');
    await rig.checkpoint('before_subagent_dispatch');
    const clickedAt = Date.now();
    await rig.approve('before_subagent_dispatch');
    await rig.model.waitFor(({ phaseId }) => phaseId.endsWith('-verify-1'));
    const { phase_history } = await rig.reaches('team-verify');
    return Date.parse(phase_history.at(-1).entered_at) - clickedAt;
  });
}

export async function schedule() {
  const walls = [];
  for (let round = 0; round < ROUNDS; round++) walls.push(await once());
  const best = bestTurns() * TURN_MS;
  const row = [spread(walls), spread([best]), (median(walls) / best).toFixed(2)];
  table('12 tasks on 6 workers, 2 s a turn', ['From Approve to all merged', 'Best possible', 'Ratio'], [row]);
}
