import { expect, test } from 'vitest';
import { finish, steps } from '../../playground/model/steps.ts';
import { addsTotal, bash, runScript, SHOP, task, write } from '../support/shop.ts';
import { asks, requestsOf, started } from '../support/stories.ts';
import { dispatched, running, startTeam } from '../support/team.ts';

const toolsOf = (request) => request.body.tools.map(({ name }) => name).toSorted();

test('a change to auth brings in both reviewers, and a defect of either is fixed', async () => {
  const team = await running('Add a login', {
    script: runScript([task('login')], {
      'verify-1-security': finish({
        verdict: 'fix',
        defects: [{ title: 'No limit on attempts', files: ['login.txt'] }],
      }),
      'fix-1': steps(write('login.txt', 'Three attempts.\n'), finish()),
    }),
  });
  await team.approve('before_commit');
  expect(await team.pushed(team.runBranch, 'login.txt')).toBe('Three attempts.\n');
  expect(requestsOf(team, 'fix-1')[0].spec.done_when).toEqual(['This is fixed: No limit on attempts']);
  for (const [name, role, tier] of [
    ['verify-2', 'verifier', 'sonnet'],
    ['verify-2-code', 'code-reviewer', 'opus'],
    ['verify-2-security', 'security-reviewer', 'sonnet'],
  ]) {
    const [{ system, first, body }] = requestsOf(team, name);
    expect(system).toContain(`Your role: ${role}`);
    expect(body.model).toContain(tier);
    expect(first).toContain('+Three attempts.');
  }
});

test('so does a change of over twenty files', async () => {
  const many = steps(bash('touch a.txt {1..20}.txt'), finish());
  const team = await running('Write many', { script: runScript([task('a')], { 'task-a': many }) });
  await team.checkpoint('before_commit');
  expect(started(team).slice(3).toSorted()).toEqual(['verify-1', 'verify-1-code', 'verify-1-security']);
});

test('the design-archeologist is picked by the title, and may list only tokens that are in the code', async () => {
  const design = (accent) => `---\ncolors:\n  ink: "#112233"\n  accent: "${accent}"\n---\n# Design\n`;
  const team = await dispatched('1', {
    files: {
      'task_plan.md': '## Phase 1: Extract the design tokens\n- Harvest the colours of the existing UI\n',
      'site.css': 'body { color: #112233 }\na { color: #ff6600 }\n',
    },
    script: steps(write('DESIGN.md', design('#00ff00')), finish(), write('DESIGN.md', design('#ff6600')), finish()),
  });
  await team.approve('before_commit');
  expect(await team.pushed('team/plan', 'DESIGN.md')).toBe(design('#ff6600'));
  const [first, , corrected] = team.model.requests;
  expect(first.system).toContain('Your role: design-archeologist');
  expect(corrected.last).toContain('occur nowhere in the code: #00ff00.');
});

test('a memory is quoted word for word, kept only on approval, and recalled into a later spec', async () => {
  const remembers = (key, quote) => finish({ memories: [{ key, quote, source: 'findings.md' }] });
  const plan =
    '## Phase 1: Keep what we decided\n- Note decisions\n\n## Phase 2: Add tax\n- Add it\n\n**Memory:** cents\n';
  const team = await dispatched('1 --agent memory-keeper', {
    files: { ...SHOP, 'task_plan.md': plan },
    script: steps(
      remembers('money', 'Prices are in euros.'),
      remembers('money', 'Prices are in cents.'),
      remembers('cents', 'Prices are in cents.'),
    ),
  });
  expect(team.slack.textOf(await team.reject('before_commit'))).toContain('+> Prices are in cents.');
  expect(team.model.requests[1].last).toContain('not in findings.md word for word');
  await team.pushed('team/plan', 'progress.md', 'blocked');
  const kept = () => team.remote.list('team/plan').filter((path) => path.startsWith('.agents/'));
  expect(kept()).toEqual([]);
  await team.asksForChanges();
  await team.reply('Call it cents.');
  await team.approve('before_commit');
  await team.press('Dispatch next phase');
  expect(kept()).toEqual(['.agents/memory/cents.md']);

  team.model.script = finish();
  await team.approve('before_subagent_dispatch');
  const { spec, first } = await asks(team, '2');
  expect(spec.inputs.memory_keys).toEqual(['cents']);
  expect(first).toContain('> Prices are in cents.');
});

test('a repository adds and overrides agents; a broken file is named, and stops only what needs it', async () => {
  const team = await startTeam({
    files: {
      ...SHOP,
      'AGENTS.md': 'Write plain JavaScript.\n',
      '.claude/agents/executor.md':
        '\uFEFF---\r\nname: Executor\r\ntools: Read, Write, WebFetch\r\nmodel: haiku\r\n---\r\nYou work the shop way.\r\n',
      '.claude/agents/docs/scribe.md': '---\nname: scribe\ndescription: Use when: docs are due\n---\nYou write.\n',
      '.claude/agents/verifier.md': 'No front matter here.\n',
    },
    script: addsTotal,
  });
  await team.slack.command('agents');
  const list = team.slack.textOf(await team.sees('Broken agent files'));
  expect(list).toMatch(/\.claude\/agents\/verifier\.md`: It has no front matter/);
  expect(list).toMatch(/`executor` \(haiku, \.claude\/agents\/executor\.md\)[\s\S]*`scribe`.*docs are due/);
  expect(list).toContain('`planner` (opus, built-in)');

  await team.slack.command('run Add totals');
  await team.sees('The agent "verifier" cannot be used');
  await team.slack.command('dispatch 2 --agent nobody');
  await team.sees(/There is no agent "nobody".*scribe/);
  expect(team.cards()).toEqual([]);

  await team.slack.command('dispatch 2');
  await team.approve('before_subagent_dispatch');
  const request = await asks(team, '2');
  expect(request.system).toMatch(/You work the shop way\./);
  expect(request.system + request.first).toContain('Write plain JavaScript.');
  expect([request.body.model, toolsOf(request)]).toEqual([expect.stringContaining('haiku'), ['Read', 'Write']]);
});
