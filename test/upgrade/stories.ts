// One run for each state that a run can wait in: how it gets there before an upgrade, and how it ends after.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { call, finish, say, steps } from '../../playground/model/steps.ts';
import { ledgerIn } from '../support/mcp.ts';
import { bash, judges, runScript, task, write } from '../support/shop.ts';

export const caps = { run_usd: 0.5 };
const REPLY = 'Go on.';
const writes = (turn) => write(`${turn.spec.goal}.txt`, 'Done.\n');
const usual = steps(writes, finish());
const asks = finish({ status: 'blocked', questions: ['Which unit?'] });
const look = call('Read', { file_path: 'old.txt' });
const broke = { fault: { kind: 'http', status: 402, type: 'billing_error', message: 'No credit' } };
const never = (turn) => once(turn.signal, 'abort').then(() => ({}));

/**
 * A story's name is its run's title and the file that it pushes. `before` and `after` are people's moves: a button's
 * label, a reply, or a wait. `until` is what the card says once it waits. `broken` is the script before the upgrade.
 * `checks` are the repository's while the story opens, and a run keeps those.
 */
export const PHASES = {
  'first-card': { before: [], until: 'before_subagent_dispatch', after: ['Approve', 'Approve'] },
  'commit-card': { before: ['Approve'], until: 'before_commit', after: ['Approve'] },
  'sent-back': {
    before: ['Approve', { wait: 'before_commit' }, 'Reject'],
    until: 'No code was pushed',
    after: [REPLY, 'Approve'],
  },
  'open-question': {
    script: steps(writes, asks, finish()),
    before: ['Approve'],
    until: 'Which unit?',
    after: [REPLY, 'Approve'],
  },
  'deleted-file': {
    script: steps(writes, bash('rm old.txt'), finish()),
    before: ['Approve'],
    until: 'before_destructive_edit',
    after: ['Reject', { wait: 'before_commit' }, 'Approve'],
  },
  'named-checkpoint': {
    script: steps(writes, say('HITL_CHECKPOINT: before_lunch'), finish()),
    before: ['Approve'],
    until: 'before_lunch',
    after: ['Approve', 'Approve'],
  },
  'spent-budget': {
    lines: '- **Budget:** 2 tool calls\n',
    script: steps(writes, look, look, finish()),
    before: ['Approve'],
    until: 'Stopped at its budget',
    after: ['Grant more budget', 'Approve'],
  },
  'no-credit': { broken: steps(writes, broke), before: ['Approve'], until: 'No credit', after: ['Retry', 'Approve'] },
  'kept-work': {
    script: steps(writes, asks, finish()),
    before: ['Approve', { wait: 'Which unit?' }, 'Cancel'],
    until: 'Cancelled',
    after: ['Resume', REPLY, 'Approve'],
  },
  'denied-host': {
    script: steps(writes, bash('curl -fsS http://rates.example.com/today'), finish()),
    before: ['Approve'],
    until: 'before_network_access',
    after: ['Approve', { wait: 'before_commit' }, 'Approve'],
  },
  'red-main': {
    checks: ['false'],
    before: ['Approve'],
    until: 'Waive a check',
    after: ['Approve', { wait: 'before_commit' }, 'Approve'],
  },
  'over-cap': {
    script: steps((turn) => ({ ...writes(turn), usage: { output_tokens: 60_000 } }), finish()),
    before: ['Approve'],
    until: 'past the spending cap?',
    after: ['Approve', { wait: 'before_commit' }, 'Approve'],
  },
  'mcp-call': {
    script: steps(writes, call('mcp__ledger__books_read', {}), finish()),
    before: ['Approve'],
    until: 'before_mcp_call',
    after: ['Approve', { wait: 'before_commit' }, 'Approve'],
  },
  'no-code': {
    flags: '--auto-approve',
    script: finish(),
    before: ['Approve'],
    until: 'Accept this result?',
    after: ['Approve', { wait: 'Complete' }],
    pushesCode: false,
  },
  'mid-turn': { broken: steps(writes, never), before: ['Approve'], until: 'mid-turn.txt', after: ['Approve'] },
  'in-line': { before: ['Approve'], until: 'number 1 in line', after: ['Approve'] },
};

export const RUNS = {
  'run-start': { before: [], until: 'before_subagent_dispatch', after: ['Approve', 'Approve', 'Approve'] },
  'run-graph': { before: ['Approve'], until: 'Write run-graph.txt', after: ['Approve', 'Approve'] },
  'run-question': { before: ['Approve', 'Approve'], until: 'Which unit?', after: [REPLY, 'Approve'] },
  'run-commit': { before: ['Approve', 'Approve'], until: 'before_commit', after: ['Approve'] },
  'run-failed': {
    before: ['Approve', 'Approve'],
    until: 'code was not pushed',
    after: ['Review and push what there is', 'Approve'],
  },
};

const phases = Object.entries(PHASES).map(
  ([name, { lines = '' }], i) => `### Phase ${i + 1}: ${name}\n- [ ] Write the file\n${lines}`,
);
export const FILES = { 'task_plan.md': `# Plan\n\n${phases.join('\n')}`, 'old.txt': 'Old.\n' };

export const scriptFor = (upgraded) => (turn) => {
  if (turn.phaseId.endsWith('-review')) return finish({ decision: 'escalate', reason: 'Nothing was written.' });
  const phase = PHASES[turn.spec.goal];
  if (phase && /^\d+$/.test(turn.phaseId)) return (!upgraded && phase.broken) || phase.script || usual;
  const name = Object.keys(RUNS).find((name) => turn.first.includes(name)) ?? 'unknown';
  const file = write(`${name}.txt`, 'Done.\n');
  const fails = { 'verify-1': judges({ verdict: 'fail', defects: [{ title: 'Beyond mending' }] }) };
  return runScript(
    [task('a', { title: `Write ${name}.txt`, files: [`${name}.txt`], done_when: [`${name}.txt exists`] })],
    {
      'task-a': name === 'run-question' ? steps(file, asks, finish()) : steps(file, finish()),
      ...(name === 'run-failed' && fails),
    },
  );
};

/** Settings that make a proxy on loopback the whole network. It lasts as long as the process. */
export async function offline() {
  const proxy = createServer((_, response) => response.end())
    .listen(0, '127.0.0.1')
    .unref();
  await once(proxy, 'listening');
  return { HTTP_PROXY: `http://127.0.0.1:${proxy.address().port}`, NO_PROXY: '127.0.0.1' };
}

export const addLedger = (team) =>
  team.configure(({ repositories }) => Object.assign(repositories.shop, { mcp: { ledger: ledgerIn(team.root) } }));

export const cardOf = (team, name) => team.cards().find(({ text }) => text.includes(name));

/** A spec lists its checkpoints, so only the headline tells which one is open. */
export function shows(team, name, text) {
  const textOf = text.startsWith('before_') ? (card) => card.text : team.slack.textOf;
  return team.until(() => cardOf(team, name) && textOf(cardOf(team, name)).includes(text), `${text} on ${name}`);
}

export async function play(team, name, moves) {
  for (const move of moves) {
    if (move.wait) await shows(team, name, move.wait);
    else if (move !== REPLY) await team.press(move, name);
    else {
      await team.until(() => cardOf(team, name).text.includes('open_questions'), `a question on ${name}`);
      await team.slack.reply(cardOf(team, name).ts, move);
    }
  }
}
