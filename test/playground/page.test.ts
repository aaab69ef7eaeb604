import { once } from 'node:events';
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { startModel } from '../../playground/model/stand-in.ts';
import { finish, steps } from '../../playground/model/steps.ts';
import { launchChromium, spawnDemo, visit } from '../support/playground.ts';
import { makeRemote } from '../support/remote.ts';
import { bash, SHOP, TOTAL, write } from '../support/shop.ts';

const root = mkdtempSync(join(tmpdir(), 'playground-'));
const newFolder = () => mkdtempSync(join(root, 'home-'));
let browser: Awaited<ReturnType<typeof launchChromium>>;

beforeAll(async () => {
  browser = await launchChromium();
});

afterAll(async () => {
  await browser?.close();
  rmSync(root, { recursive: true, force: true, maxRetries: 5 });
});

async function open(url, options) {
  const visitor = await visit(browser, url, options);
  onTestFinished(async () => {
    await visitor.page.close();
    expect(visitor.faults).toEqual([]);
  });
  return visitor;
}

async function readRemote({ pane, button, dialog }, name) {
  await pane('remote').getByRole('button', { name }).first().click();
  const text = await dialog.locator('pre').textContent();
  await button(dialog, 'Close').click();
  return text;
}

describe('with the scripted model', () => {
  const home = newFolder();
  let demo: Awaited<ReturnType<typeof spawnDemo>>;

  beforeAll(async () => {
    // Settings for the real bot are no business of the playground's.
    writeFileSync(join(home, '.env'), 'ANTHROPIC_API_KEY=sk-ant-unused\nDATABASE_URL=wrong\nTEAM_CONFIG=missing.yml\n');
    demo = await spawnDemo(home);
  });

  afterAll(async () => {
    expect(await demo.stop()).toBe(0);
    expect(readdirSync(home)).toEqual(['.env']);
  });

  test('a dispatch is edited, asks its question, and pushes what the answer decided', async () => {
    const visitor = await open(demo.url);
    const { page, card, dialog, button, press, sees, type } = visitor;
    await page.getByText('The model is scripted').waitFor();
    await visitor.suggested('/team dispatch 2');

    await visitor.become('guest');
    await press('Approve', 'before_subagent_dispatch');
    await sees('Only visible to you');
    await visitor.become('colleague');
    await card('Only visible to you').waitFor({ state: 'detached' });

    await press('Edit', 'before_subagent_dispatch');
    await dialog.getByLabel('Most tool calls').fill('many');
    await button(dialog, 'Save').click();
    expect(await dialog.getByRole('alert').textContent()).toContain('Give a whole number');
    await dialog.getByLabel('Most tool calls').fill('33');
    await button(dialog, 'Save').click();
    await press('Approve', '33 tool calls');

    await visitor.openThread('rounded up or down');
    await type('Down, please', 'thread');
    await sees(/Push \d+ changed/);
    expect(await card('before_commit').locator('pre').textContent()).toContain(
      "+test('rounds down', () => {\n+  assert.equal(tax(1000, 8.25), 82);",
    );
    await press('Approve', /Push \d+ changed/);
    await sees('Next open phase: 3');

    await button(page, 'Git remote').click();
    expect(await readRemote(visitor, 'src/tax.js')).toContain('Math.floor');
    expect(await readRemote(visitor, 'progress.md')).toMatch(/Down, please[\s\S]*\*\*Status:\*\* complete/);
  });

  test('failed CI on the pull request is fixed from the thread, and a merge shows on the cards', async () => {
    const visitor = await open(demo.url);
    const { page, pane, button, press, sees } = visitor;
    await button(pane('remote'), 'Fail CI').click();
    await visitor.openThread('Phase 2: Add sales tax');
    await button(pane('thread'), 'Fix').click();
    await press('Approve', 'CHANGELOG.md has no line');
    await press('Approve', /Push \d+ changed/);
    await pane('thread').getByText('This no longer applies').waitFor();
    await button(page, 'Git remote').click();
    await button(pane('remote'), 'Merge').click();
    await sees('Merged');
  });

  test('on a phone, a deletion is held and can be rejected', async () => {
    const { page, card, press, sees, type } = await open(demo.url, { viewport: { width: 375, height: 700 } });
    await type('/team dispatch 3');
    await sees('Phase 3: Remove');
    expect(await card('Phase 3: Remove').textContent()).not.toContain('Still open');
    await press('Approve', 'Phase 3: Remove');
    await sees('rm src/old-prices.js');
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(375);
    await press('Reject', 'before_destructive_edit');
    await sees('the old price list stays');
  });

  test('a call to an MCP server shows its input, and is made once approved', async () => {
    const { press, sees, suggested } = await open(demo.url);
    await suggested('/team dispatch 5');
    await press('Approve', 'Phase 5: File');
    await sees('always writes a dollar sign');
    await press('Approve', 'before_mcp_call');
    await sees('Filed ticket 2');
  });

  test('a run fails a real test once, is fixed, and leaves its handoffs', async () => {
    const visitor = await open(demo.url);
    const { card, press, sees } = visitor;
    await visitor.suggested('/team run');
    await press('Approve', 'Start these 2');
    await press('Approve', 'Start these 3');
    await sees('Push 6 changed files');
    expect(await card('Push 6').textContent()).toMatch(/verdict: fix.*verdict: pass.*npm test passed/s);
    await press('Approve', 'Push 6');
    expect(await readRemote(visitor, 'src/money.js')).toContain('(Math.abs(cents) / 100).toFixed(2)');
    expect(await readRemote(visitor, 'team-verify.md')).toContain('## Handoff: team-verify → team-fix');
  });

  test('what is off the script needs a key, and what people type stays text', async () => {
    const { card, press, sees, type } = await open(demo.url);
    const prose = '# 2 * 3 * 4, __init__.py, [a](b), \\. :smile: <b> <@U1> <!here> &lt; &#35;';
    const inline = 'Bash(a:*) Bash(b:*) ~x~ [a](b) >&2';
    const diff = `+  if (a => b) *p = *q;\n\n\n-\t${inline}:\n> ${prose}`;
    await type(`${prose}\n*Run \`${inline}\`*\n\`\`\`\n${diff}\n\`\`\``);
    const typed = card('__init__');
    expect(await typed.locator('p').textContent()).toBe(`${prose}\nRun ${inline}`);
    expect(await typed.locator('strong code').textContent()).toBe(inline);
    expect(await typed.locator('pre').textContent()).toBe(diff);

    await type('/team run Draw <img src=x> &amp; more');
    await press('Approve', 'Draw <img src=x> &amp; more');
    await sees('This needs a key');
    expect(await card('This needs a key').locator('img').count()).toBe(0);
  });

  test('a message with a file is handed over, approved from App Home, and steered in its thread', async () => {
    const visitor = await open(demo.url);
    const { page, pane, card, dialog, button, press, sees, type } = visitor;
    const log = { name: 'till.log', mimeType: 'text/plain', buffer: Buffer.from('No paper') };
    await pane('channel').getByLabel('Attach').setInputFiles(log);
    await type('The till is stuck');
    await press('Hand to agents', 'The till is stuck');
    await dialog.getByLabel('Task, phase or question').fill('Free the till');
    await dialog.getByLabel('Workers').selectOption('7');
    await button(dialog, 'Propose').click();
    await sees('till.log (text, 1 KB)');
    expect(await card('till.log (text').textContent()).toMatch(/up to 7 parallel.*member: The till is stuck/s);

    await visitor.openThread('till.log (text');
    await type('@team-dispatch mind the paper', 'thread');
    await pane('thread').getByText('Noted, member').waitFor();
    await button(page, 'App Home').click();
    await button(dialog, 'Approve').last().click();
    await page.keyboard.press('Escape');
    await pane('thread').getByText('This needs a key').first().waitFor();
    await button(pane('thread'), 'Transcript').first().click();
    await pane('thread').getByRole('button', { name: 'What explore did' }).click();
    expect(await dialog.textContent()).toMatch(/till\.log[\s\S]*mind the paper/);
  });

  test('a button that asks first acts only when confirmed, and a link to a card opens its thread', async () => {
    const { page, pane, card, dialog, button, press, sees, type } = await open(demo.url);
    for (const task of ['Keep me', 'Drop me']) {
      await type(`/team run ${task}`);
      await sees(new RegExp(`${task}.*Start these`, 's'));
    }
    await type('/team cancel --discard');
    const list = card('Which run');
    await button(list, 'Discard').nth(1).click();
    await press('Go back', 'Which run');
    await button(list, 'Discard').first().click();
    await button(list.locator('.slack_blocks_to_jsx__confirm_dialog'), 'Discard').click();
    await sees(/Drop me.*Cancelled and discarded/s);

    await button(page, 'App Home').click();
    await dialog.locator('p', { hasText: 'Keep me · Waiting' }).getByRole('link').click();
    await dialog.waitFor({ state: 'detached' });
    expect(await pane('thread').getByRole('article').first().textContent()).toContain('Keep me');
  });

  test('another origin can neither drive, read nor frame it, even with its whole address', async () => {
    const other = createServer((_, response) => response.end('<!doctype html>')).listen(0, '127.0.0.1');
    await once(other, 'listening');
    onTestFinished(() => void other.close());
    const page = await browser.newPage();
    await page.goto(`http://127.0.0.1:${other.address().port}/`);
    const act = (text) => JSON.stringify({ do: 'say', user: 'U0MEMBER', text });

    const read = await page.evaluate(
      async ({ url, body }) => {
        await fetch(`${url}act`, { method: 'POST', mode: 'no-cors', body }).catch(() => {});
        const frame = document.body.appendChild(Object.assign(document.createElement('iframe'), { src: url }));
        await new Promise((resolve) => frame.addEventListener('load', resolve));
        return fetch(`${url}scene`).then(
          () => 'read',
          () => 'refused',
        );
      },
      { url: demo.url, body: act('from elsewhere') },
    );
    expect(read).toBe('refused');
    expect(page.frames().map((frame) => frame.url())).not.toContain(demo.url);
    await page.close();

    // A page whose name was pointed at loopback has the right origin, but not the path.
    const { origin } = new URL(demo.url);
    const post = (url, text) => fetch(url, { method: 'POST', headers: { origin }, body: act(text) });
    expect((await post(`${origin}/act`, 'from elsewhere')).status).toBe(404);
    expect((await post(`${demo.url}act`, 'from home')).status).toBe(200);
    const { card, sees } = await open(demo.url);
    await sees('from home');
    expect(await card('from elsewhere').count()).toBe(0);
  });
});

describe('with --repo', () => {
  test("it works on a copy with the user's key, which no agent can read, and the copy is kept", async () => {
    const home = newFolder();
    const mine = makeRemote(newFolder(), SHOP);
    const env = join(home, '.env');
    const model = await startModel(steps(bash(`cat ${env}; env`), write('src/total.js', TOTAL), finish()));
    onTestFinished(() => model.close());
    writeFileSync(env, `ANTHROPIC_API_KEY=${model.env.ANTHROPIC_API_KEY}\nNOTE=private-note\n`);
    const demo = await spawnDemo(home, {
      args: ['--repo', join(mine.cloneDir, 'src')],
      env: { ANTHROPIC_BASE_URL: model.env.ANTHROPIC_BASE_URL, HOME: newFolder() },
    });
    onTestFinished(() => demo.stop());

    const { page, press, sees, type } = await open(demo.url);
    await page.getByText('The model is real').waitFor();
    await type('/team dispatch 2');
    await press('Approve', 'before_subagent_dispatch');
    await press('Approve', /Push \d+ changed/);
    await sees('Next open phase');
    expect(model.requests[1].last).toContain('PATH=');
    expect(model.requests[1].last).not.toMatch(/private-note|ANTHROPIC/);
    await demo.stop();

    expect(mine.branches()).toEqual(['main']);
    expect(mine.colleague('branch', '--list', 'team/*') + mine.colleague('status', '--porcelain')).toBe('');
    mine.colleague('fetch', .../git fetch '(.*)' '(.*)'/.exec(demo.output()).slice(1));
    expect(mine.colleague('show', 'team/plan:src/total.js')).toBe(TOTAL);
  });

  test.each([
    [{}, /ANTHROPIC_API_KEY is not set.*Make a key/],
    [{ ANTHROPIC_API_KEY: 'sk-ant-unused' }, /is not a git repository.*Give --repo/],
  ])('a start that cannot work says why, and leaves nothing behind', async (env, why) => {
    const home = newFolder();
    await expect(spawnDemo(home, { args: ['--repo', '.'], env })).rejects.toThrow(why);
    expect(readdirSync(home)).toEqual([]);
  });
});
