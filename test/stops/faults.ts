// What can go wrong in a walk. A fault lasts until people have seen the state that it `leadsTo`.
import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { call, calls, finish, say } from '../../playground/model/steps.ts';
import { ledgerIn } from '../support/mcp.ts';
import { bash, judges, TOTAL, task, write } from '../support/shop.ts';

const BOTH = ['dispatch', 'run'];
const look = call('Read', { file_path: 'findings.md' });
const oneDollar = {
  input_tokens: 0,
  output_tokens: 100_000,
  cache_read_input_tokens: 0,
  cache_creation_input_tokens: 0,
};
const refusal = {
  text: 'No',
  stop: 'refusal',
  refusal: { category: 'cyber', explanation: 'This looks like an exploit.' },
};
const unauthorised = { fault: { kind: 'http', status: 401, type: 'authentication_error' } };
const withLedger = ({ repository }, { folder }) => Object.assign(repository, { mcp: { ledger: ledgerIn(folder) } });
const runsFolder = (team) => join(team.env.TEAM_DATA_DIR, 'runs');

const refusing = (condition) =>
  `while read old new ref; do if ${condition}; then echo "push protection"; exit 1; fi; done`;

/**
 * - `worker`, `planner`, `verifier`, `reviewer`: that agent's answer while the fault lasts.
 * - `leaves`: a command whose files stay in the work until it is sent back.
 * - `strike` and `heal`: what happens outside the bot, from the state `at` on, or else from the start.
 * - `clicks`: what people press the first time that they see a state.
 * - `passing`: it leaves the work whole, so it cannot keep a walk from another fault's state.
 */
export const FAULTS = {
  deletion: { leadsTo: 'destructive edit', passing: true, worker: () => bash('rm -f src/legacy.js') },
  download: { leadsTo: 'network', passing: true, worker: () => bash('curl -fsS http://rates.example.com/today') },
  migration: { leadsTo: 'printed checkpoint', passing: true, worker: () => say('HITL_CHECKPOINT: before_migration') },
  'MCP call': {
    leadsTo: 'MCP call',
    configure: withLedger,
    worker: ({ body }) => call(body.tools.find(({ name }) => name.includes('books')).name, {}),
  },
  'high cost': {
    leadsTo: 'spending',
    passing: true,
    configure: ({ config }) => Object.assign(config, { caps: { run_usd: 1 } }),
    worker: () => ({ ...look, usage: oneDollar }),
  },
  'red main': { leadsTo: 'waiver', configure: ({ repository }) => Object.assign(repository, { checks: ['false'] }) },
  'refused key': { kinds: ['dispatch'], leadsTo: 'model failure', passing: true, worker: () => unauthorised },
  'refused key in a run': { kinds: ['run'], leadsTo: 'cancelled', worker: () => unauthorised },
  'no usable graph': { kinds: ['run'], leadsTo: 'cancelled', planner: () => finish({ tasks: [] }) },
  'registry down': {
    leadsTo: 'setup failure',
    configure: ({ repository }, { port }) =>
      Object.assign(repository, { services: [port], setup: [`curl -fsS http://127.0.0.1:${port}/install`] }),
    strike: (_, world) => Object.assign(world, { registryStatus: 503 }),
    heal: (_, world) => Object.assign(world, { registryStatus: 200 }),
  },
  'MCP server down': {
    leadsTo: 'MCP failure',
    configure: withLedger,
    strike: (_, { folder }) => writeFileSync(join(folder, 'broken'), ''),
    heal: (_, { folder }) => rmSync(join(folder, 'broken')),
  },
  'remote gone': {
    leadsTo: 'git failure',
    at: 'push',
    strike: ({ remote }) => renameSync(remote.dir, `${remote.dir}.away`),
    heal: ({ remote }) => renameSync(`${remote.dir}.away`, remote.dir),
  },
  'records refused': {
    kinds: ['run'],
    leadsTo: 'git failure',
    strike: ({ remote }) => remote.hook('update', 'test "$1" != refs/heads/team/records'),
    heal: ({ remote }) => remote.hook('update', null),
  },
  'broken disk': {
    leadsTo: 'other failure',
    at: 'push',
    strike(team) {
      rmSync(runsFolder(team), { recursive: true, force: true, maxRetries: 10 });
      writeFileSync(runsFolder(team), '');
    },
    heal: (team) => rmSync(runsFolder(team)),
  },
  'refused file': {
    kinds: BOTH,
    leadsTo: 'push refused',
    leaves: 'echo secret > stray.key',
    strike: ({ remote }) => remote.hook('pre-receive', refusing('git cat-file -e $new:stray.key 2>/dev/null')),
  },
  'stray log': { leadsTo: 'diff too large', leaves: 'yes "$(printf %0999d 0)" | head -c 22000000 > stray.log' },
  'endless reading': {
    kinds: BOTH,
    leadsTo: 'budget',
    configure: ({ config }) => Object.assign(config, { budget: { max_tool_calls: 6 } }),
    worker: () => calls(look, look, look, look),
  },
  question: {
    kinds: BOTH,
    leadsTo: 'question',
    worker: () => finish({ status: 'blocked', questions: ['Which currency?'] }),
  },
  afterthought: { leadsTo: 'question on record', passing: true, returns: { questions: ['Should taxes follow?'] } },
  'half done': { kinds: ['dispatch'], leadsTo: 'unfinished', returns: { status: 'partial' } },
  'long replies': {
    kinds: ['dispatch'],
    leadsTo: 'replies cut off',
    worker: () => ({ text: 'So far', stop: 'max_tokens' }),
  },
  'refused worker': { kinds: ['dispatch'], leadsTo: 'model refused', worker: () => refusal },
  'refused verifier': { kinds: ['run'], leadsTo: 'model refused', verifier: () => refusal },
  'strict reviewer': {
    kinds: BOTH,
    flags: '--auto-approve',
    leadsTo: 'reviewer rejected',
    reviewer: () => finish({ decision: 'reject', reason: 'Too curt.' }),
  },
  'nothing to push': {
    kinds: ['dispatch'],
    flags: '--auto-approve',
    leadsTo: 'result',
    worker: () => finish(),
    reviewer: () => finish({ decision: 'escalate', reason: 'Nothing has changed.' }),
  },
  'hopeless task': {
    kinds: ['run'],
    leadsTo: 'push of failed work',
    verifier: () => judges({ verdict: 'fail', defects: [{ title: 'The task contradicts itself' }] }),
    clicks: { 'failed work kept': 'Review and push what there is' },
  },
  'unapproved agent': {
    kinds: ['run'],
    prefix: '1:scribe',
    leadsTo: 'outside the limits',
    clicks: { push: 'Send back' },
  },
  'Reject at the first card': { kinds: ['dispatch'], leadsTo: 'rejected', clicks: { 'first card': 'Reject' } },
  'Reject at the graph': { kinds: ['run'], leadsTo: 'graph rejected', clicks: { 'task graph': 'Reject' } },
  'Reject at the push': { kinds: BOTH, leadsTo: 'work rejected', clicks: { push: 'Reject' } },
  'Cancel at the push': { kinds: BOTH, leadsTo: 'cancelled', clicks: { push: 'Cancel' } },
};

/** Each fault once for each kind that it names, or once in all. Seeds take them in turn. */
export const CASES = Object.entries(FAULTS).flatMap(([name, { kinds = [undefined] }]) =>
  kinds.map((kind) => ({ name, kind })),
);

/** Agents that do their job well, except as the faults that `active()` gives have it. */
export function agents(active) {
  const faulty = (role, turn) =>
    active()
      .find((fault) => fault[role])
      ?.[role](turn);
  const noted = new Set();

  function worker(turn) {
    const conversation = JSON.stringify(turn.body.messages.at(-2) ?? '');
    if (conversation.includes('notes.txt') && !turn.results.some(({ isError }) => isError)) {
      return finish(active().find(({ returns }) => returns)?.returns);
    }
    const strays = active().flatMap(({ leaves }) => leaves ?? []);
    for (const command of strays) noted.add(command);
    const tidy = strays.length === 0 && noted.size > 0 ? ['rm -f stray.*'] : [];
    const notes = write('notes.txt', `${turn.phaseId} ${turn.index}\n`);
    return calls(write('src/total.js', TOTAL), ...[...strays, ...tidy].map(bash), notes);
  }

  return (turn) => {
    const { phaseId } = turn;
    if (phaseId.endsWith('-explore')) return finish();
    if (phaseId.endsWith('-plan')) return faulty('planner', turn) ?? finish({ tasks: [task('notes')] });
    if (/-prd(-\d+)?$/.test(phaseId)) return finish({ acceptance: ['There are notes'] });
    if (/-verify-/.test(phaseId)) return faulty('verifier', turn) ?? judges();
    if (/-review(-\d+)?$/.test(phaseId))
      return faulty('reviewer', turn) ?? finish({ decision: 'approve', reason: 'Fine.' });
    return faulty('worker', turn) ?? worker(turn);
  };
}
