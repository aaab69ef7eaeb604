// Every stop has a way forward. STOP_SEEDS=200 runs more seeds, and `-t "seed 57 "` then repeats one.
import { expect, test } from 'vitest';
import { CASES } from '../stops/faults.ts';
import { REQUIRED } from '../stops/states.ts';
import { walk } from '../stops/walk.ts';

const count = Number(process.env.STOP_SEEDS || CASES.length);
if (!Number.isInteger(count) || count < CASES.length) {
  throw new Error(`STOP_SEEDS must be a whole number, at least ${CASES.length}`);
}
const reached = new Set();

test.concurrent.for(Array.from({ length: count }, (_, seed) => seed))(
  'seed %i reaches an end by what its cards offer, and every reply is answered',
  { timeout: 300_000 },
  async (seed, { expect }) => {
    const { states, violations } = await walk(seed);
    for (const state of states) reached.add(state);
    expect(violations).toEqual([]);
  },
);

test('between them the seeds reach every waiting and stopped state', () => {
  expect(REQUIRED.filter((state) => !reached.has(state))).toEqual([]);
});
