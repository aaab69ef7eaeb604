import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { finish, steps } from '../../playground/model/steps.ts';
import { openGitHub } from '../support/github.ts';
import { hostOn } from '../support/hosted.ts';
import { makeRemote } from '../support/remote.ts';
import { addsTotal, runScript, SHOP, task, write } from '../support/shop.ts';
import { rests } from '../support/store.ts';
import { dispatched, running, startTeam } from '../support/team.ts';

const script = (turn) => (turn.phaseId === '2' ? addsTotal : steps(write('guide.md', 'Guide.\n'), finish()));

test('a run stays with its repository when TEAM_REPO is pointed at another of the same name', async () => {
  const team = await running('Write a', { script: runScript([task('a')]) });
  await team.checkpoint('before_commit');
  await team.bot.stop('SIGTERM');
  mkdirSync(join(team.root, 'other'));
  const other = makeRemote(join(team.root, 'other'), SHOP);
  await team.start({ TEAM_REPO: other.dir });
  await team.approve('before_commit');
  expect(team.slack.textOf(await team.offered('Retry'))).toMatch(/belongs to .*remote.*no longer list/);
  await team.slack.command('cancel');
  await team.offered('Resume');
  await team.restart('SIGTERM');
  await team.press('Resume');
  await team.reaches('complete');
  expect(team.remote.list(team.runBranch())).toContain('a.txt');
  expect(other.branches()).toEqual(['main']);
});

test('an open run continues when a first team.yml gives its repository another name', async () => {
  const team = await dispatched('2');
  await team.checkpoint('before_commit');
  await team.slack.command('repo remote');
  await rests(team);
  await team.bot.stop('SIGTERM');
  const TEAM_CONFIG = join(team.root, 'team.yml');
  writeFileSync(TEAM_CONFIG, stringify({ repositories: { shop: { url: team.remote.dir } } }));
  await team.start({ TEAM_CONFIG });
  await team.approve('before_commit');
  await team.pushed('team/plan', 'src/total.js');
  await team.slack.command('plan');
  await team.sees('2 of 4 phases complete');
});

test("a renamed repository's pull request is still watched, once", async () => {
  const team = await startTeam({ script, repository: {}, start: false });
  const github = await openGitHub(team.remote.dir);
  hostOn(team, github, { poll_seconds: 0.2 });
  await team.start();
  for (const phase of ['2', '3']) {
    await team.slack.command(`dispatch ${phase}`);
    await team.approve('before_subagent_dispatch');
    await team.approve('before_commit');
    await team.until(() => team.slack.textOf(team.card()).includes('Pull request #1'));
    if (phase === '3') break;
    team.configure((settings) => Object.assign(settings, { repositories: { store: settings.repositories.shop } }));
    await team.restart('SIGTERM');
  }
  github.repository.merge(github.repository.pulls[0]);
  await team.until(() => team.cards().every(({ text }) => text.includes('Merged')));
  await team.sees('#1 is merged.');
  expect(team.raised('is merged')).toHaveLength(1);
});

test.each([
  ['the default branch', 'main', '', {}],
  ['a named base', 'release', ' --base release', {}],
  ['a base that is pushed to', 'main', '', { push_to_base: true }],
])('a dispatch follows %s when it is renamed', async (_, base, flags, repository) => {
  const team = await startTeam({ script, repository, start: false });
  team.remote.commit('release', { 'release.txt': '1.0\n' });
  const github = await openGitHub(team.remote.dir);
  hostOn(team, github, {});
  await team.start();
  await team.slack.command(`dispatch 2-3${flags}`);
  await team.approve('before_subagent_dispatch');
  await team.checkpoint('before_commit');
  team.remote.git('branch', '-m', base, 'trunk');
  await team.approve('before_commit');
  await team.sees('trunk has taken its place');
  await team.approve('before_commit');
  await team.ends();
  expect(team.remote.branches()).not.toContain(base);
  if (repository.push_to_base) expect(team.remote.list('trunk')).toContain('guide.md');
  else expect(await team.until(() => github.repository.pulls[0])).toMatchObject({ base: 'trunk' });
});

test('a base that is gone for good is named, and Retry works once it is back', async () => {
  const team = await startTeam();
  team.remote.commit('release', { 'release.txt': '1.0\n' });
  const commit = team.remote.git('rev-parse', 'release').trim();
  await team.slack.command('dispatch 2 --base release');
  await team.approve('before_subagent_dispatch');
  await team.checkpoint('before_commit');
  team.remote.git('branch', '-D', 'release');
  await team.approve('before_commit');
  expect(team.slack.textOf(await team.offered('Retry'))).toContain('The base branch release is gone');
  team.remote.git('branch', 'release', commit);
  await team.press('Retry');
  await team.pushed('team/plan-release', 'src/total.js');
});

test("a branch that is in the way of the bot's is named before any work is paid for", async () => {
  const team = await startTeam();
  team.remote.git('branch', 'team', 'main');
  await team.slack.command('dispatch 2');
  await team.sees('has a branch named team, so git cannot create team/plan');
  await team.slack.command('plan');
  await team.sees('phases complete');
  team.remote.git('branch', '-m', 'team', 'team/records/old');
  await team.slack.command('run Write a');
  await team.sees('has a branch named team/records/old');
  team.remote.git('branch', '-m', 'team/records/old', 'team/records');
  await team.slack.command('run Write a');
  await team.sees('team/records holds code');
  expect([team.cards(), team.model.requests]).toEqual([[], []]);
});
