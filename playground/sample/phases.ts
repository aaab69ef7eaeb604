// What the scripted model does with phases 2, 3 and 5 of the sample plan.
import { call, calls, finish, type Script, steps } from '../model/steps.ts';
import type { Turn } from '../model/turn.ts';
import { bash, NEEDS_KEY, needsKey, read, write } from './moves.ts';
import { testOf } from './repository.ts';

const QUESTION = 'Should part of a cent be rounded up or down?';

const ask = (summary: string) => finish({ status: 'blocked', summary, questions: [QUESTION] });

const hasCalled = ({ body }: Turn, tool: string) =>
  body.messages.some(
    ({ content }) =>
      Array.isArray(content) && content.some((block) => block.type === 'tool_use' && block.name === tool),
  );

function writeTax(direction: string) {
  const [round, cents] = direction === 'up' ? ['ceil', 83] : ['floor', 82];
  return calls(
    write('src/tax.js', `export function tax(cents, percent) {\n  return Math.${round}((cents * percent) / 100);\n}\n`),
    write('test/tax.test.js', testOf('tax', 'tax', `rounds ${direction}`, [`tax(1000, 8.25), ${cents}`])),
  );
}

const afterAnswer: Script = (turn) => {
  if (!hasCalled(turn, 'Write')) {
    const [direction, ...others] = new Set(
      turn.last
        .replaceAll(QUESTION, '')
        .toLowerCase()
        .match(/\b(up|down)\b/g),
    );
    return direction && others.length === 0 ? writeTax(direction) : ask(`I know only "up" and "down". ${NEEDS_KEY}`);
  }
  if (!hasCalled(turn, 'Bash')) return bash('node test/tax.test.js');
  if (turn.results.length === 0) return needsKey;
  return finish({
    summary: 'Added tax(cents, percent), which rounds as you answered, and a test for it.',
    artifacts: ['src/tax.js', 'test/tax.test.js'],
  });
};

export const addTax = steps(
  calls(read('findings.md'), read('src/invoice.js')),
  ask('8.25% of $10.00 is 82.5 cents, and neither the plan nor the findings say how to round.'),
  afterAnswer,
);

export const fileTicket = steps(
  call('mcp__tracker__list_tickets', {}),
  call('mcp__tracker__create_ticket', {
    title: 'Show amounts in euros',
    body: 'format() in src/money.js always writes a dollar sign.',
  }),
  ({ results, last }) =>
    results.some(({ isError }) => isError)
      ? finish({ status: 'blocked', summary: 'The call did not go through, so no ticket was filed.' })
      : finish({ summary: last }),
  needsKey,
);

export const removeOldPrices = steps(
  bash('grep -rn old-prices src test || echo "No references"'),
  bash('rm src/old-prices.js'),
  ({ results }) =>
    results.some(({ isError }) => isError)
      ? finish({ status: 'blocked', summary: 'The deletion was rejected, so the old price list stays.' })
      : finish({ summary: 'Deleted the old price list. No code referred to it.' }),
  needsKey,
);
