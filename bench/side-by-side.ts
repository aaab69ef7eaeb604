import { execFileSync, fork } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { startModel } from '../playground/model/stand-in.ts';
import { DEFAULT_MODELS, DEFAULT_PRICES } from '../src/agent/anthropic/models.ts';
import { costUsd } from '../src/agent/model.ts';
import { makeRemote } from '../test/support/remote.ts';
import { median, spread, table } from './figures.ts';
import { othersCpuMs, watchMemory } from './processes.ts';
import { cardsAt, repository, settled, times, withBot, working } from './workload.ts';

const PEER = fileURLToPath(new URL('peer/', import.meta.url));
const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 3);
const QUIET = [
  'CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC',
  'DISABLE_TELEMETRY',
  'DISABLE_ERROR_REPORTING',
  'DISABLE_AUTOUPDATER',
  'CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS',
];

/** Agents that each side has served before it is measured, as a bot that stays up has. */
const WARM_UP = 2;

const INPUT_KINDS = ['input_tokens', 'cache_read_input_tokens', 'cache_creation_input_tokens'];
const priced = (usage) => 100 * costUsd({ input: 0, output: 0, ...usage }, DEFAULT_PRICES[DEFAULT_MODELS.sonnet]);

/** Both sides begin with their program loaded and their working copies made. */
async function measure({ agents, toolCalls, memory }, pid, model, go) {
  model.requests.length = 0;
  const peak = memory ? watchMemory(pid) : () => 0;
  const [cpuBefore, started] = [othersCpuMs(), performance.now()];
  await go();
  const [wall, cpu, pss] = [performance.now() - started, othersCpuMs() - cpuBefore, peak()];
  const { requests, violations } = model;
  if (requests.length !== agents * (toolCalls + 1) || violations.length > 0) {
    throw new Error(`Not the agreed work: ${requests.length} requests. ${violations.join('\n')}`);
  }
  const total = (key) => requests.reduce((sum, { usage }) => sum + usage[key], 0);
  const usage = {
    input: total('input_tokens'),
    cacheRead: total('cache_read_input_tokens'),
    cacheWrite: total('cache_creation_input_tokens'),
  };
  // Each request's growth over the first is the work itself, written to the cache once and then read from it.
  const sizes = requests.map(({ usage }) => INPUT_KINDS.reduce((sum, kind) => sum + usage[kind], 0));
  const grown = sizes.map((size) => size - sizes[0]);
  const workCents = priced({ cacheWrite: grown.at(-1), cacheRead: grown.slice(0, -1).reduce((a, b) => a + b) });
  const cached = (100 * usage.cacheRead) / (usage.input + usage.cacheRead + usage.cacheWrite);
  return {
    wall,
    cpu,
    pss,
    first: requests[0].receivedAt - started,
    cents: priced(usage),
    workCents,
    promptCents: priced(usage) - workCents,
    cached,
  };
}

/** From the Approve clicks until every agent's diff is on a card. */
function ours(work) {
  return withBot({ files: repository(), script: working(work.toolCalls) }, async (rig) => {
    async function prepare(agents) {
      const earlier = rig.cards().length;
      for (let phase = 1; phase <= agents; phase++) await rig.slack.command(`dispatch ${earlier + phase}`);
      const cards = await cardsAt(rig, 'before_subagent_dispatch', agents);
      await settled(rig);
      return async () => {
        await Promise.all(cards.map((card) => rig.slack.click(card, 'Approve')));
        await cardsAt(rig, 'before_commit', earlier + agents);
      };
    }
    await (await prepare(WARM_UP))();
    return measure(work, rig.bot.pid, rig.model, await prepare(work.agents));
  });
}

/** From the queries until every result. */
async function peer(work, settings) {
  const root = mkdtempSync(join(tmpdir(), 'team-peer-'));
  const model = await startModel(working(work.toolCalls));
  const { git } = makeRemote(root, repository());
  const jobs = times(WARM_UP + work.agents, (i) => ({
    cwd: join(root, `copy${i}`),
    prompt: `Change module ${i + 1}: edit the module.`,
  }));
  for (const { cwd } of jobs) git('worktree', 'add', '-q', '--detach', cwd, 'main');
  const HOME = join(root, 'home');
  mkdirSync(HOME);
  const env = { PATH: process.env.PATH, HOME, ...model.env, ...Object.fromEntries(QUIET.map((name) => [name, '1'])) };
  const child = fork(join(PEER, 'run.js'), [JSON.stringify({ model: DEFAULT_MODELS.sonnet, ...settings })], {
    env,
    execArgv: [],
  });
  const failed = once(child, 'exit').then(() =>
    Promise.reject(new Error(`The peer stopped. ${model.refusals.join('\n')}`)),
  );
  failed.catch(() => {});
  const answer = () => Promise.race([once(child, 'message'), failed]);
  const go = (some) => child.send(some) && answer();
  try {
    await answer();
    await go(jobs.slice(0, WARM_UP));
    return await measure(work, child.pid, model, () => go(jobs.slice(WARM_UP)));
  } finally {
    child.kill();
    await model.close();
    rmSync(root, { recursive: true, force: true, maxRetries: 5 });
  }
}

async function alternating(work, rounds, more = {}) {
  const sides = [
    () => ours(work),
    () => peer(work, { sandbox: true, ...more }),
    () => peer(work, { sandbox: false, ...more }),
  ];
  const results = sides.map(() => []);
  for (let round = 0; round < rounds; round++) for (const [i, side] of sides.entries()) results[i].push(await side());
  return (label, key, unit) => {
    const [own, ...peers] = results.map((runs) => runs.map((run) => run[key]));
    return [
      label,
      spread(own, unit),
      ...peers.flatMap((values) => [spread(values, unit), (median(own) / median(values)).toFixed(2)]),
    ];
  };
}

export async function sideBySide() {
  if (!existsSync(join(PEER, 'node_modules'))) execFileSync('npm', ['ci'], { cwd: PEER, stdio: ['ignore', 2, 2] });
  const rows = [];
  for (const agents of [8, 32]) {
    const row = await alternating({ agents, toolCalls: 20 }, ROUNDS);
    const sampled = await alternating({ agents, toolCalls: 20, memory: true }, Math.ceil(ROUNDS / 2));
    rows.push(row(`Wall time, ${agents} agents`, 'wall', 'ms'), row(`CPU, ${agents} agents`, 'cpu', 'ms'));
    rows.push(sampled(`Peak memory, ${agents} agents`, 'pss', 'MB'));
  }
  rows.push((await alternating({ agents: 1, toolCalls: 5 }, ROUNDS))('Start to first request', 'first', 'ms'));
  const long = { agents: 1, toolCalls: 40 };
  const cost = await alternating(long, 1, { standardPrompt: true });
  const unpruned = await alternating(long, 1, { standardPrompt: true, standardTools: true });
  rows.push(
    cost('Input cost of 40 turns', 'cents', 'cents'),
    cost('Of that, the prompt and tool definitions', 'promptCents', 'cents'),
    cost('Of that, the calls and their results', 'workCents', 'cents'),
    cost('Input read from the cache', 'cached', '%'),
    unpruned("Input cost, with all the SDK's standard tools", 'cents', 'cents'),
  );
  table(
    'Against the Claude Agent SDK',
    ['Measure', 'team-dispatch', 'SDK, sandbox on', 'Ratio', 'SDK, sandbox off', 'Ratio'],
    rows,
  );
}
