import type { Pipeline } from '../../store/runs.ts';
import { unproven } from '../checks/evidence.ts';
import type { Returned } from '../dispatch/dispatch.ts';
import type { Pass } from '../pass.ts';
import { criteriaOf } from './specs.ts';

/** What a round's judges, the verifier first, have left unverified. Only a person may accept work with such gaps. */
export function gapsIn(pass: Pass, flow: Pipeline, judges: Returned[]): string[] {
  const [verifier] = judges;
  const missing = verifier ? unproven(criteriaOf(pass, flow).criteria, verifier.outcome.result) : [];
  const skipped = judges.filter(({ outcome }) => outcome.result.status !== 'complete');
  return [
    ...skipped.map(({ dispatch }) => `The ${dispatch.assignment.agent} did not finish, and was skipped.`),
    ...missing.map((criterion) => `Not met. The verifier gave no evidence for: ${criterion}`),
  ];
}
