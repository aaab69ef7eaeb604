import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { decodeText } from '../../src/plan/decode.ts';
import { parsePlan } from '../../src/plan/plan.ts';
import { resolvePhase } from '../../src/plan/resolve.ts';
import { specOf } from './plans.ts';

type Answer = {
  file: string;
  query: string;
  expect: { refuse?: string; line?: number; title_contains?: string; has_criteria?: boolean };
};

// PLAN_CORPUS names a folder of plans, with the answers for them in expected.json.
const folder = process.env.PLAN_CORPUS;
const read = (file: string) => decodeText(readFileSync(join(folder ?? '', file)));

describe.skipIf(!folder)('a corpus of real plans', () => {
  const answers: Answer[] = folder ? JSON.parse(read('expected.json')) : [];

  test('has answers', () => expect(answers).not.toEqual([]));

  test.each(answers)('$file: $query', ({ file, query, expect: answer }) => {
    const plan = read(file);
    const resolved = resolvePhase(parsePlan(plan).phases, query);
    if (answer.refuse) return expect(resolved).toMatchObject({ refused: answer.refuse });
    expect(resolved).toMatchObject({
      phase: { line: answer.line, title: expect.stringContaining(answer.title_contains ?? '') },
    });
    expect(specOf(plan, query).doneWhenInferred).toBe(!answer.has_criteria);
  });
});
