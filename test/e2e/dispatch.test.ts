import { expect, test } from 'vitest';
import { call, finish, say, steps } from '../../playground/model/steps.ts';
import { serveGit } from '../support/git-http.ts';
import { addsTotal, bash, SHOP, TOTAL, WRONG_TOTAL, write } from '../support/shop.ts';
import { dispatched, startTeam } from '../support/team.ts';

const results = (progress) => [...progress.matchAll(/^\*\*Status:\*\* (\w+)/gm)].map(([, status]) => status);

test('a dispatch goes through its checkpoints and a thread answer to code and a Result on the remote', async () => {
  const team = await startTeam({
    script: steps(
      call('Read', { file_path: 'findings.md' }),
      finish({ status: 'blocked', summary: 'I need a decision.', questions: ['Should totals be rounded?'] }),
      write('src/total.js', TOTAL),
      finish({ summary: 'Added totals.', artifacts: ['src/total.js'], hint: 'Write the guide.' }),
    ),
  });
  const main = team.remote.git('rev-parse', 'main');
  await team.slack.command('dispatch Phase-2');

  const spec = team.slack.textOf(await team.checkpoint('before_subagent_dispatch'));
  expect(spec).toContain('Add invoice totals');
  expect(spec).toContain('node test/total.js');
  expect(team.model.requests).toEqual([]);
  await team.approve('before_subagent_dispatch');

  expect((await team.asked('Q1')).text).toContain('Should totals be rounded?');
  await team.pushed('team/plan', 'progress.md', '**Status:** blocked');
  await team.reply('No, keep whole cents.', { user: team.slack.users.colleague });

  const commit = team.slack.textOf(await team.checkpoint('before_commit'));
  expect(commit).toContain('src/total.js');
  expect(commit).toContain('exports.total');
  expect(team.model.requests[1].results[0].content).toContain('Prices are in cents.');
  expect(team.model.requests[2].last).toContain('No, keep whole cents.');
  expect(team.remote.read('team/plan', 'src/total.js')).toBeUndefined();
  expect(team.remote.read('team/plan', 'progress.md')).not.toContain('**Status:** complete');
  await team.approve('before_commit');

  expect(await team.pushed('team/plan', 'src/total.js')).toBe(TOTAL);
  const progress = team.remote.read('team/plan', 'progress.md');
  expect(progress.startsWith(SHOP['progress.md'])).toBe(true);
  expect(results(progress)).toEqual(['blocked', 'complete']);
  expect(progress).toMatch(/### Phase 2 Result[\s\S]*\*\*Subagent:\*\* executor[\s\S]*\*\*Tool calls used:\*\* 2/);
  expect(progress).toMatch(/#### Answer[^#]*colleague.*No, keep whole cents\./i);
  expect(progress).toContain('`node test/total.js`: passed');
  expect(progress).toMatch(/before_commit: approve by/);
  expect(team.remote.git('log', '-1', '--format=%B', 'team/plan')).toMatch(
    /^Add invoice totals\n[\s\S]*Requested-by: .*\nApproved-by: /,
  );
  expect(team.remote.git('rev-parse', 'main')).toBe(main);
  expect(team.remote.read('team/plan', 'task_plan.md')).toBe(SHOP['task_plan.md']);
  expect((await team.ends()).text).toContain('The work is on team/plan');
  expect(team.cards()).toHaveLength(1);
});

test('it clones and pushes over HTTP with a token, which appears nowhere', async () => {
  const token = 'dummy-git-token-0123456789';
  const team = await startTeam({ start: false });
  const server = await serveGit({ root: team.root, token });
  try {
    await team.start({ TEAM_REPO: `${server.url}/remote.git`, TEAM_GIT_TOKEN: token });
    await team.slack.command('dispatch 2');
    await team.approve('before_subagent_dispatch');
    await team.approve('before_commit');
    expect(await team.pushed('team/plan', 'src/total.js')).toBe(TOTAL);
    expect(JSON.stringify([team.slack.calls, team.model.requests.map(({ body }) => body), team.log()])).not.toContain(
      token,
    );
  } finally {
    await server.close();
  }
});

test('a rejected first card ends it with no model call and nothing pushed', async () => {
  const team = await startTeam();
  await team.slack.command('dispatch 2');
  await team.reject('before_subagent_dispatch');
  await team.until(() => !team.slack.buttonsOf(team.card()).includes('Cancel'));
  expect(team.slack.textOf(team.card())).toMatch(/Rejected by/);
  expect(team.model.requests).toEqual([]);
  expect(team.remote.branches()).toEqual(['main']);
});

test('rejected code is not pushed, reads blocked, and a reply sends it back', async () => {
  const script = steps(
    write('src/total.js', TOTAL),
    finish(),
    write('src/total.js', `// In cents.\n${TOTAL}`),
    finish(),
  );
  const team = await dispatched('2', { script });
  const first = await team.reject('before_commit');
  expect(results(await team.pushed('team/plan', 'progress.md', 'Rejected'))).toEqual(['blocked']);
  expect(team.remote.read('team/plan', 'src/total.js')).toBeUndefined();

  await team.asksForChanges();
  await team.reply('Say which unit it uses.');
  await team.checkpoint('before_commit');
  await team.slack.click(first, 'Approve');
  await team.sees('only the first decision counts');
  expect(team.remote.read('team/plan', 'src/total.js')).toBeUndefined();
  await team.approve('before_commit');
  expect(await team.pushed('team/plan', 'src/total.js')).toContain('// In cents.');
  expect(results(team.remote.read('team/plan', 'progress.md'))).toEqual(['blocked', 'complete']);
});

test('rejected code that is approved after all ends complete', async () => {
  const team = await dispatched('2');
  await team.reject('before_commit');
  await team.asksForChanges();
  await team.press('Cancel');
  await team.press('Resume');
  await team.approve('before_commit');
  await team.pushed('team/plan', 'src/total.js');
  const progress = team.remote.read('team/plan', 'progress.md');
  expect(results(progress)).toEqual(['blocked', 'complete']);
  expect(progress).toMatch(/\*\*Status:\*\* complete[\s\S]*before_commit: approve by/);
});

test('a failing check goes back to the agent, which fixes it', async () => {
  const team = await dispatched('2', {
    script: steps(write('src/total.js', WRONG_TOTAL), finish(), write('src/total.js', TOTAL), finish()),
  });
  await team.approve('before_commit');
  expect(await team.pushed('team/plan', 'src/total.js')).toBe(TOTAL);
  expect(team.model.requests[2].last).toMatch(/node test\/total\.js[\s\S]*0 !== 450/);
});

test('a claim that fails its check three times is partial, and is pushed only on request', async () => {
  const team = await dispatched('2', { script: steps(write('src/total.js', WRONG_TOTAL), finish()) });
  const progress = await team.pushed('team/plan', 'progress.md', '**Status:** partial');
  expect(progress).toContain('`node test/total.js`: failed');
  expect(team.model.requests).toHaveLength(4);
  expect(team.remote.read('team/plan', 'src/total.js')).toBeUndefined();
  await team.until(() => team.slack.files.some((file) => file.content.includes('0 !== 450')));

  await team.press('Review and push what there is');
  await team.approve('before_commit');
  expect(team.slack.textOf(await team.ends())).toContain('Phase 2 is still partial.');
  await team.sees('Pushed, but unfinished');
});

test('a check does not see ignored files that the agent made', async () => {
  const files = { ...SHOP, 'test/total.js': "require('../build/total.js');\n" };
  const team = await dispatched('2', {
    files,
    script: steps(bash('mkdir build && touch build/total.js && node test/total.js'), finish()),
  });
  await team.pushed('team/plan', 'progress.md', '**Status:** partial');
  expect(team.model.requests[1].results[0].isError).toBe(false);
});

test('an invalid return gets one repair turn, and is then blocked', async () => {
  const team = await dispatched('3', { script: say('All done, I think.') });
  expect(await team.pushed('team/plan', 'progress.md', '**Status:** blocked')).toContain('no valid return');
  await team.sees('no valid return');
  expect(team.model.requests).toHaveLength(2);
  expect(team.log()).toContain('no valid return');
});

test('a result with no code needs no before_commit, and a later answer is put on record', async () => {
  const team = await dispatched('3 --agent explore', {
    script: finish({ summary: 'Looked around.', questions: ['Who reads the guide?'] }),
  });
  expect(await team.pushed('team/plan', 'progress.md', '**Status:** complete')).toContain('**Subagent:** explore');
  expect((await team.ends()).text).toContain('There was no code to push');
  await team.reply('New staff.');
  await team.pushed('team/plan', 'progress.md', 'New staff.');
  expect(team.model.requests).toHaveLength(1);
  expect(team.model.requests[0].body.tools.map((tool) => tool.name)).toEqual(['Read', 'Glob', 'Grep']);
});

test('the next phase builds on the last, also after a squash merge and the deletion of the branch', async () => {
  const guide = steps(bash('mkdir docs && cp src/total.js docs/guide.md'), finish());
  const team = await dispatched('2', { script: (turn) => (turn.phaseId === '2' ? addsTotal : guide) });
  await team.approve('before_commit');
  await team.pushed('team/plan', 'src/total.js');
  const { colleague } = team.remote;
  colleague('fetch', '-q');
  colleague('merge', '-q', '--squash', 'origin/team/plan');
  colleague('commit', '-q', '-m', 'Totals');
  colleague('push', '-q', 'origin', 'main', ':team/plan');

  await team.slack.command('dispatch next');
  await team.approve('before_subagent_dispatch');
  await team.approve('before_commit');
  expect(await team.pushed('team/plan', 'docs/guide.md')).toBe(TOTAL);
  expect(results(team.remote.read('team/plan', 'progress.md'))).toEqual(['complete', 'complete']);
});

test.each([
  ['dispatch 9', /no phase.*9[\s\S]*Add invoice totals/i],
  ['dispatch 2 --agent wizard', /no agent "wizard".*executor/],
  ['dispatch 2 --auto-aprove', /--auto-aprove/],
  ['dispatch 2 --plan other.md', /other\.md.*no such plan/],
  ['dispatch 2 --base nowhere', /no branch nowhere/],
  ['run 3:wizard Add totals', /no agent "wizard"/],
  ['run Add totals --workers 21', /1 to 20/],
  ['resume r000000', /no run r000000/],
])('`/team %s` is refused with the cause, and nothing is started', async (text, cause) => {
  const team = await startTeam();
  await team.slack.command(text);
  expect((await team.sees(cause)).ephemeralTo).toBe(team.slack.users.member);
  expect(team.cards()).toEqual([]);
  expect(team.remote.branches()).toEqual(['main']);
});
