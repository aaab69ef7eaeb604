// How often setup runs, and how long an agent waits for a large one that has been prepared.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { finish, steps } from '../playground/model/steps.ts';
import { bash, runScript, task } from '../test/support/shop.ts';
import { spread, table, timed } from './figures.ts';
import { cardsAt, repository, withBot } from './workload.ts';

const READING_MS = 15_000;
/** 500 MB in 38,000 files, as a large `node_modules` has. */
const INSTALL = `mkdir node_modules && cd node_modules && for n in {1..1900}; do
  mkdir $n && head -c 276000 /dev/urandom | split -b 13800 - $n/; done`;

/** Commands say through it that they have started. */
async function withSignals(body) {
  const seen = [];
  const server = createServer((request, response) => {
    seen.push({ name: request.url.slice(1), at: performance.now() });
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  const signal = (name) => `curl -s http://127.0.0.1:${port}/${name}`;
  const named = (name) => seen.filter((one) => one.name === name);
  return body({ port, signal, named }).finally(() => server.close());
}

function largeDependencies() {
  return withSignals(({ port, signal, named }) => {
    const files = { ...repository(), '.gitignore': 'node_modules\n' };
    const settings = { setup: [INSTALL], checks: [], services: [port] };
    return withBot({ files, repository: settings, script: steps(bash(signal('agent')), finish()) }, async (rig) => {
      const waits = [];
      for (let phase = 1; phase <= 4; phase++) {
        await rig.slack.command(`dispatch ${phase}`);
        const [card] = await cardsAt(rig, 'before_subagent_dispatch');
        await sleep(phase > 1 ? READING_MS : 0);
        const clickedAt = performance.now();
        await rig.slack.click(card, 'Approve');
        await cardsAt(rig, 'Complete', phase);
        waits.push(named('agent').at(-1).at - clickedAt);
      }
      const [first, ...later] = waits;
      return [
        ['500 MB: Approve to the first command, with the install', spread([first])],
        ['500 MB: the same in later dispatches, after 15 s on the card', spread(later)],
      ];
    });
  });
}

function fourTasks() {
  return withSignals(({ port, signal, named }) => {
    const tasks = [task('a'), task('b'), task('c', { depends_on: ['a'] }), task('d', { depends_on: ['c'] })];
    // Each run writes other content, so that no check is answered from the cache.
    const worker = ({ phaseId }) => steps(bash(`echo ${phaseId} > ${phaseId.at(-1)}.txt`), finish());
    const script = runScript(tasks, { 'task-\\w': worker });
    const settings = { setup: [`${signal('setup')}; sleep 5`], checks: ['true'], services: [port] };
    return withBot({ files: repository(), repository: settings, script }, async (rig) => {
      const rows = [];
      for (const name of ['first', 'next']) {
        const before = named('setup').length;
        const ms = await timed(async () => {
          await rig.slack.command(`run Write four files for the ${name} time`);
          for (const _ of [1, 2]) await rig.approve('before_subagent_dispatch');
          await rig.approve('before_commit');
        });
        await rig.reaches('complete');
        rows.push([
          `Four tasks with a 5 s setup, ${name} run`,
          `setups: ${named('setup').length - before}, ${spread([ms])}`,
        ]);
      }
      return rows;
    });
  });
}

export async function environment() {
  table('Prepared environments', ['Measure', 'Result'], [...(await largeDependencies()), ...(await fourTasks())]);
}
