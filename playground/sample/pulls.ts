// What CI and a reviewer object to in the playground, and how the scripted model answers a Fix.
import { finish, type Script, steps } from '../model/steps.ts';
import { bash, needsKey } from './moves.ts';

export const CI_LOGS = {
  changelog: 'Run ./check-changelog\nFAIL: CHANGELOG.md has no line for this change\nExit code 1',
};

export const REVIEW = { body: 'Please say in README.md that every amount is in cents.' };

const appends = (line: string, path: string, summary: string) =>
  steps(bash(`echo '${line}' >> ${path}`), finish({ summary, artifacts: [path] }), needsKey);

const fixCi = appends('- Invoices have changed.', 'CHANGELOG.md', 'Added the line to the changelog that CI missed.');
const answerReview = appends('Every amount is in cents.', 'README.md', 'The README now names the unit.');

/** By the goal that the Fix button gives. */
export function fixFor(goal: string): Script | undefined {
  if (goal.startsWith('Fix what makes CI fail')) return fixCi;
  return goal.startsWith('Make the changes that the review') ? answerReview : undefined;
}
