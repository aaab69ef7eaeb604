import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { finish, steps } from '../../playground/model/steps.ts';
import { preloading } from '../support/programs.ts';
import { TOTAL, write } from '../support/shop.ts';
import { startTeam } from '../support/team.ts';

const addTotal = write('src/total.js', TOTAL);

/** A bot with a small disk of its own under this part of its data folder, which a test can fill to the last byte. */
async function onSmallDisk(part, options, skip) {
  const team = await startTeam({ ...options, start: false, env: { DATABASE_URL: '' } });
  const dir = join(team.env.TEAM_DATA_DIR, part);
  mkdirSync(dir, { recursive: true });
  skip(spawnSync('mount', ['-t', 'tmpfs', '-o', 'size=16m', 'tmpfs', dir]).status !== 0, 'Mounting is not allowed');
  onTestFinished(async () => {
    await team.bot?.stop();
    execFileSync('umount', ['--lazy', dir]);
  });
  await team.start();
  const ballast = join(dir, 'ballast');
  return {
    team,
    fill: () => expect(() => writeFileSync(ballast, Buffer.alloc(17 * 2 ** 20))).toThrow('ENOSPC'),
    free: () => rmSync(ballast),
  };
}

/** The agent's second turn meets the fault, once. */
function faultyScript(strike) {
  let struck = false;
  return steps(
    write('first.txt', 'Kept.\n'),
    () => {
      if (!struck) strike();
      struck = true;
      return addTotal;
    },
    finish(),
  );
}

test('a full disk under the workspaces is named on a card, and Retry continues from the last snapshot', async ({
  skip,
}) => {
  const { team, fill, free } = await onSmallDisk('runs', { script: faultyScript(() => fill()) }, skip);
  await team.slack.command('dispatch 2');
  await team.approve('before_subagent_dispatch');
  expect(team.slack.textOf(await team.offered('Retry'))).toMatch(/disk.* is full/);
  free();
  await team.press('Retry');
  await team.approve('before_commit');
  expect(await team.pushed('team/plan', 'src/total.js')).toBe(TOTAL);
  expect(team.remote.read('team/plan', 'first.txt')).toBe('Kept.\n');
  expect(team.model.requests.map(({ index }) => index)).toEqual([0, 1, 2]);
});

test('with the database on a full disk, a command is told so, and work goes on once there is room', async ({
  skip,
}) => {
  const { team, fill, free } = await onSmallDisk('', { script: faultyScript(() => fill()) }, skip);
  await team.slack.command('dispatch 2');
  await team.approve('before_subagent_dispatch');
  await team.until(() => team.log().includes('SQLITE_FULL'));
  await team.slack.command('dispatch 3');
  await team.sees(/disk is full.*Nothing was changed/);
  free();
  const stalled = () => team.slack.buttonsOf(team.card()).includes('Retry');
  await team.until(() => stalled() || team.card().text.includes('before_commit'));
  if (stalled()) await team.press('Retry');
  await team.approve('before_commit');
  expect(await team.pushed('team/plan', 'src/total.js')).toBe(TOTAL);
  expect(team.remote.read('team/plan', 'first.txt')).toBe('Kept.\n');
  expect(team.cards()).toHaveLength(1);
});

/** Makes `fdatasync` fail while this file exists. */
const failingSyncs = (flag) => `import { existsSync } from 'node:fs';
import { open } from 'node:fs/promises';
const handle = await open(process.execPath);
const files = Object.getPrototypeOf(handle);
const { datasync } = files;
await handle.close();
files.datasync = function () {
  return existsSync(${JSON.stringify(flag)}) ? Promise.reject(new Error('EIO')) : datasync.call(this);
};`;

test('a disk that does not take a write stops the bot before it acts on it, and a start continues', async () => {
  const script = faultyScript(() => writeFileSync(flag, ''));
  const team = await startTeam({ script, start: false, env: { DATABASE_URL: '' } });
  const flag = join(team.root, 'failing');
  await team.start({ NODE_OPTIONS: preloading(failingSyncs(flag)) });
  await team.slack.command('dispatch 2');
  await team.approve('before_subagent_dispatch');
  expect((await team.bot.exited)[0]).toBe(1);
  expect(team.log()).toContain('The disk did not take a write');
  expect(team.model.requests).toHaveLength(2);

  await team.start();
  await team.approve('before_commit');
  expect(await team.pushed('team/plan', 'src/total.js')).toBe(TOTAL);
  expect(team.remote.read('team/plan', 'first.txt')).toBe('Kept.\n');
});

test('a bot that can open no more files says so, and goes on once it can', async () => {
  const allow = (files) => execFileSync('prlimit', [`--pid=${team.bot.pid}`, `--nofile=${files}:`]);
  const script = steps(addTotal, () => allow(10) && finish());
  const team = await startTeam({ script, env: { DATABASE_URL: '' } });
  await team.slack.command('dispatch 2');
  await team.approve('before_subagent_dispatch');
  await team.until(() => team.log().includes('"checkpoint":"retry"'));
  allow(1024);
  expect(team.slack.textOf(await team.offered('Retry'))).toContain('EMFILE');
  // The agent and the run have each stalled, and one click serves both.
  await team.press('Retry');
  await team.approve('before_commit');
  expect(await team.pushed('team/plan', 'src/total.js')).toBe(TOTAL);
  expect(team.model.requests).toHaveLength(2);
});
