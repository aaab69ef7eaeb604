import { join } from 'node:path';
import { expect, test } from 'vitest';
import { forgetOneRun } from '../../src/store/expiry.ts';
import { addPush, getWatch, moveWatch, pushesBy, savePush, startWatch } from '../../src/store/pulls.ts';
import { addRun, newFolder, open } from './databases.ts';

test('many runs share one watch, a push outlives an ending that began before it, and watched runs are not cleared', async () => {
  const store = await open(join(newFolder(), 'store.db'));
  const { db, transaction } = store;
  const pull = 'shop 1';
  async function push(runId) {
    const pushed = { runId, commit: runId, told: {}, link: {} };
    await addRun(store, runId);
    await db.updateTable('runs').set({ status: 'complete', updated_at: 0, due: 0 }).execute();
    await transaction((tx) => addPush(tx, pushed, 'shop team/plan'));
    expect(await forgetOneRun(store)).toBe(false);
    await transaction((tx) => startWatch(tx, pull, 1).then(() => savePush(tx, pushed, { waits_on: null, pull })));
    return getWatch(db, pull);
  }
  const [stale, current] = [await push('r1'), await push('r2')];
  expect(await db.selectFrom('watches').select('pull').execute()).toEqual([{ pull }]);
  expect(await transaction((tx) => moveWatch(tx, stale, undefined))).toBe(false);
  expect(await forgetOneRun(store)).toBe(false);

  expect(await transaction((tx) => moveWatch(tx, current, undefined))).toBe(true);
  expect(await getWatch(db, pull)).toBeUndefined();
  expect([await forgetOneRun(store), await forgetOneRun(store)]).toEqual([true, true]);
  expect(await pushesBy(db, 'pull', pull)).toEqual([]);
});
