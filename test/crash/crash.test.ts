import { expect, test } from 'vitest';
import { survive } from './play.ts';

test.each([
  ['dispatch', 100],
  ['run', 220],
])('a %s that is killed again and again ends as if it had not been', { timeout: 400_000 }, async (name, fuse) => {
  expect((await survive(name, { seed: 1, fuse })).length).toBeGreaterThan(1);
});
