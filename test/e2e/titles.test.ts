import { expect, test } from 'vitest';
import { finish, steps } from '../../playground/model/steps.ts';
import { withoutSkips } from '../../src/steps/push/commit-message.ts';
import { asTitle } from '../../src/steps/titles.ts';
import { openGitHub } from '../support/github.ts';
import { hostOn } from '../support/hosted.ts';
import { runScript, task, write } from '../support/shop.ts';
import { startTeam } from '../support/team.ts';

const RAMBLING = 'hey could somebody please have a look at the welcome file, it seems to be missing since the weekend';

async function onGitHub(script) {
  const team = await startTeam({ script, repository: {}, start: false });
  const github = await openGitHub(team.remote.dir);
  hostOn(team, github, {});
  await team.start();
  return { team, github, opened: () => team.until(() => github.repository.pulls[0]) };
}

test("a run has the agent's title on its card, its commit and its pull request, and both link to its records", async () => {
  const title = 'Restore the welcome file';
  const { team, github, opened } = await onGitHub(runScript([], { plan: finish({ title, tasks: [task('a')] }) }));
  await team.slack.command(`run ${RAMBLING}`);
  await team.approve('before_subagent_dispatch');
  await team.approve('before_subagent_dispatch');
  expect(team.slack.textOf(await team.approve('before_commit'))).toMatch(new RegExp(`Title.*${title}`));
  const pull = await opened();
  expect([pull.title, team.remote.git('log', '-1', '--format=%s', team.runBranch()).trim()]).toEqual([title, title]);
  expect(team.card().text.startsWith(title)).toBe(true);
  const records = `${github.page}/tree/team/records/.planning/${team.runId()}`;
  expect(pull.body).toContain(`(${records})`);
  expect(await (await fetch(records)).text()).toContain(RAMBLING);
  expect(JSON.stringify(team.card())).toContain(`<${records}|`);
});

test("an edited goal reaches the card's heading, the commit and the pull request", async () => {
  const { team, opened } = await onGitHub(steps(write('faq.md', 'Ask.\n'), finish()));
  await team.slack.command('dispatch 3');
  await team.press('Edit', 'before_subagent_dispatch');
  await team.slack.submit(await team.until(() => team.slack.views.findLast(({ open }) => open)), {
    goal: 'Write the FAQ',
  });
  await team.until(() => team.card().text.startsWith('Phase 3: Write the FAQ'));
  await team.approve('before_subagent_dispatch');
  await team.approve('before_commit');
  expect((await opened()).title).toBe('Phase 3: Write the FAQ');
  expect(team.remote.git('log', '-1', '--format=%s', 'team/plan')).toBe('Write the FAQ\n');
});

test('a title that nobody wrote is cut between sentences or words', () => {
  expect(asTitle(RAMBLING)).toBe('hey could somebody please have a look at the welcome file, it seems to…');
  expect(asTitle(`Restore the welcome file. ${RAMBLING}`)).toBe('Restore the welcome file');
  expect(asTitle('合'.repeat(100))).toHaveLength(72);
});

test.each(['[skip ci]', '[CI SKIP]', '[no ci]', '[skip actions]', '[skip-ci]', '***NO_CI***', 'skip-checks: true'])(
  'a commit message cannot skip CI with %s',
  (mark) => expect(withoutSkips(`Fix it\n\n${mark}`)).not.toContain(mark),
);
