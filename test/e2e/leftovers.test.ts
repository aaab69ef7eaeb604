import { expect, test } from 'vitest';
import { refusal } from '../../playground/github/routes.ts';
import { finish, steps } from '../../playground/model/steps.ts';
import { openGitHub } from '../support/github.ts';
import { hostOn } from '../support/hosted.ts';
import { write } from '../support/shop.ts';
import { rests } from '../support/store.ts';
import { startTeam } from '../support/team.ts';

const files = {
  'task_plan.md': `# Plan\n\n${[1, 2, 3].map((n) => `### Phase ${n}: Part ${n}\n- [ ] Write it\n`).join('\n')}`,
};
const script = (turn) => steps(write(`${turn.phaseId}.txt`, 'Done.\n'), finish());

async function onGitHub(options = {}) {
  const team = await startTeam({ files, script, repository: {}, start: false, ...options });
  const github = await openGitHub(team.remote.dir);
  hostOn(team, github, { poll_seconds: 0.2 });
  await team.start();
  return { team, github, hosted: github.repository };
}

/** Gives the text of the push card. */
async function ship(team, phase, meanwhile = () => {}) {
  const before = team.cards().length;
  await team.slack.command(`dispatch ${phase}`);
  await team.approve('before_subagent_dispatch');
  await team.checkpoint('before_commit');
  await meanwhile();
  const card = team.slack.textOf(await team.approve('before_commit'));
  await team.until(() => team.cards()[before].text.includes('Complete'));
  return card;
}

const inPullRequest = ({ remote }) => remote.git('diff', '--name-only', 'main...team/plan').trim().split('\n');
const completed = ({ remote }) => remote.read('team/plan', 'progress.md').match(/(?<=### Phase )\d/g);

test.each(['before the next dispatch', 'while its card waits'])(
  'a file that is force-pushed out of main %s does not come back',
  async (when) => {
    const team = await startTeam({ files, script });
    const clean = team.remote.git('rev-parse', 'main').trim();
    team.remote.commit('main', { 'customers.csv': 'name,card\n' });
    await ship(team, 1);
    const rewrite = () => {
      team.remote.git('update-ref', 'refs/heads/main', clean);
      if (when.startsWith('while')) team.remote.commit('main', { 'notes.txt': 'Later.\n' });
    };
    if (when.startsWith('before')) rewrite();
    const card = await ship(team, 2, when.startsWith('while') ? rewrite : undefined);
    expect(card).toMatch(/Already on the branch.*1 file\n.*1\.txt/);
    if (when.startsWith('before')) expect(card).toMatch(/removed from main.*undoes its changes to customers\.csv/);
    expect(inPullRequest(team)).toEqual(['1.txt', '2.txt', 'progress.md']);

    // What a person puts on the branch afterwards stays.
    team.remote.commit('team/plan', { 'customers.csv': 'name,card\n' });
    expect(await ship(team, 3)).toMatch(/the bot did not make.*customers\.csv/);
    expect(inPullRequest(team)).toContain('customers.csv');
    expect(completed(team)).toEqual(['1', '2', '3']);
  },
);

test('the work of a closed pull request is left out, also while the host is away, and can be done again', async () => {
  const { team, github, hosted } = await onGitHub();
  await ship(team, 1);
  await team.until(() => hosted.pulls[0]);
  hosted.change(hosted.pulls[0], { state: 'closed' });
  await team.sees('was closed without being merged');
  team.remote.commit('team/plan', { 'progress.md': `${team.remote.read('team/plan', 'progress.md')}\nA note.\n` });
  github.conditions.interfere = () => refusal(502, 'Bad gateway');
  expect(await ship(team, 2)).toMatch(/Pull request #1 was closed.*undoes its changes to 1\.txt/);
  github.conditions.interfere = undefined;
  expect([inPullRequest(team), completed(team)]).toEqual([['2.txt', 'progress.md'], ['2']]);
  await ship(team, 'next');
  await ship(team, 'next');
  expect(inPullRequest(team)).toEqual(['1.txt', '2.txt', '3.txt', 'progress.md']);
});

test('a pull request that is reopened keeps its work', async () => {
  const { team, hosted } = await onGitHub();
  await ship(team, 1);
  await team.until(() => hosted.pulls[0]);
  hosted.change(hosted.pulls[0], { state: 'closed' });
  await team.sees('was closed without being merged');
  hosted.change(hosted.pulls[0], { state: 'open' });
  await ship(team, 2);
  expect(inPullRequest(team)).toEqual(['1.txt', '2.txt', 'progress.md']);
});

test('a merged pull request that is force-pushed out of main does not come back', async () => {
  const { team, hosted } = await onGitHub();
  const clean = team.remote.git('rev-parse', 'main').trim();
  await ship(team, 1);
  hosted.merge(await team.until(() => hosted.pulls[0]));
  team.remote.git('update-ref', 'refs/heads/main', clean);
  await ship(team, 2);
  expect(inPullRequest(team)).toEqual(['2.txt', 'progress.md']);
});

test("a commit of records alone leaves a failure's Fix button, until that check passes", async () => {
  const { team, github, hosted } = await onGitHub();
  await ship(team, 1);
  const pull = await team.until(() => hosted.pulls[0]);
  hosted.build(pull, { lint: 'FAIL 1.txt' });
  const failure = await team.offered('Fix', 'CI failed');

  team.model.script = finish({ status: 'blocked', questions: ['For whom?'] });
  await team.slack.command('dispatch 2');
  await team.approve('before_subagent_dispatch');
  await team.asked('Q1');
  await team.slack.command('cancel');
  await team.pushed('team/plan', 'progress.md', 'For whom?');
  hosted.build(pull, { lint: 'FAIL 1.txt' });
  github.exchanges.length = 0;
  await team.until(() => github.exchanges.filter(({ route }) => route.endsWith('/reviews')).length > 2);
  await rests(team);
  expect(team.raised('CI failed').map(({ ts }) => ts)).toEqual([failure.ts]);
  expect(team.slack.buttonsOf(team.raised('CI failed')[0])).toEqual(['Fix']);

  hosted.build(pull, { lint: 'ok' }, { passed: true });
  await team.sees('This no longer applies');
});

test("auto-approve leaves a branch with other people's commits to a person", async () => {
  const approves = finish({ decision: 'approve', reason: 'Fine.' });
  const team = await startTeam({
    files,
    repository: { checks: ['true'] },
    script: (turn) => (turn.phaseId.endsWith('-review') ? approves : script),
  });
  team.remote.commit('team/plan', { 'customers.csv': 'name,card\n' });
  await team.slack.command('dispatch 1 --auto-approve');
  await team.approve('before_subagent_dispatch');
  expect(team.slack.textOf(await team.checkpoint('before_commit'))).toMatch(/leaves this to a person.*customers\.csv/s);
});
