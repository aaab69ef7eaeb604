import { join } from 'node:path';
import { expect, test } from 'vitest';
import { deleteExpiredRun } from '../../src/store/expiry.ts';
import { addPush, getWatch, pushesBy, rescheduleWatch, savePush, startWatch } from '../../src/store/pulls.ts';
import { addRun, newFolder, open } from './databases.ts';
import { pushOf } from './rows.ts';

test('many runs share one watch, a push outlives an ending that began before it, and watched runs are not cleared', async () => {
  const store = await open(join(newFolder(), 'store.db'));
  const { db, transaction } = store;
  const pull = 'shop 1';
  async function push(runId) {
    const pushed = pushOf(runId);
    await addRun(store, runId);
    await db.updateTable('runs').set({ status: 'complete', updated_at: 0, due: 0 }).execute();
    await transaction((tx) => addPush(tx, pushed, 'shop team/plan'));
    expect(await deleteExpiredRun(store)).toBe(false);
    await transaction((tx) => startWatch(tx, pull, 1).then(() => savePush(tx, pushed, { waits_on: null, pull })));
    return getWatch(db, pull);
  }
  const [stale, current] = [await push('r1'), await push('r2')];
  expect(await db.selectFrom('watches').select('pull').execute()).toEqual([{ pull }]);
  expect(await transaction((tx) => rescheduleWatch(tx, stale, undefined))).toBe(false);
  expect(await deleteExpiredRun(store)).toBe(false);

  expect(await transaction((tx) => rescheduleWatch(tx, current, undefined))).toBe(true);
  expect(await getWatch(db, pull)).toBeUndefined();
  expect([await deleteExpiredRun(store), await deleteExpiredRun(store)]).toEqual([true, true]);
  expect(await pushesBy(db, 'pull', pull)).toEqual([]);
});
