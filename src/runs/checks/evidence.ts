import { checkCommands } from '../../plan/checks.ts';
import type { AgentReturn } from '../../plan/return.ts';
import { oneLine } from '../../plan/text.ts';
import type { Weighed } from '../../store/pulls.ts';
import type { CheckResult } from '../../store/work.ts';
import { describeCheck, holds } from './checks.ts';

const plain = (text: string) =>
  oneLine(text)
    .toLowerCase()
    .replace(/[`"']|\.$/g, '');

const givenFor = (criterion: string, { evidence = [] }: AgentReturn) =>
  evidence.find((item) => item.evidence && plain(item.criterion) === plain(criterion));

/** The criteria that no check covers, and that the verifier has given no evidence for. */
export const unproven = (criteria: string[], verifier: AgentReturn): string[] =>
  criteria.filter((criterion) => checkCommands([criterion]).length === 0 && !givenFor(criterion, verifier));

/** Whether a criterion is met, and how that is known: from the bot's own check, else from the verifier. */
export function weigh(criterion: string, verifier: AgentReturn | undefined, checks: CheckResult[]): Weighed {
  const check = checks.find(({ command }) => checkCommands([criterion]).includes(command));
  if (check) return { criterion, met: holds(check), evidence: `The bot ran ${describeCheck(check)}` };
  if (!verifier)
    return { criterion, met: undefined, evidence: 'No check covers this, so there is only the word of the agent.' };
  const given = givenFor(criterion, verifier);
  if (given) return { ...given, criterion };
  const evidence = `The verifier gave none for this alone. Its verdict was ${verifier.verdict}: ${oneLine(verifier.summary)}`;
  return { criterion, met: verifier.verdict === 'pass' || undefined, evidence };
}

/** Evidence under words of the verifier's own. What it says of a check is left out, as the bot has run that. */
export function strayEvidence(criteria: string[], { evidence = [] }: AgentReturn, checks: CheckResult[]): Weighed[] {
  const known = new Set(criteria.map(plain));
  return evidence.filter(
    ({ criterion }) => !known.has(plain(criterion)) && !checks.some(({ command }) => criterion.includes(command)),
  );
}
