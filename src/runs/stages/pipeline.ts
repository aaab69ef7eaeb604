import type { Stage } from '../../pipeline/state.ts';
import type { Pipeline } from '../../store/runs.ts';
import type { Pass } from '../pass.ts';
import { applyChangeRequest, askForChanges, finishRevision } from './changes.ts';
import { offerFailedWork } from './ending.ts';
import { execute } from './exec.ts';
import { fix } from './fix.ts';
import { plan } from './plan.ts';
import { prd } from './prd.ts';
import { verify } from './verify.ts';

const STEPS: Record<Stage | 'complete' | 'failed' | 'cancelled', (pass: Pass, flow: Pipeline) => Promise<boolean>> = {
  'team-plan': plan,
  'team-prd': prd,
  'team-exec': (pass, flow) => (flow.fixing ? fix : execute)(pass, flow),
  'team-verify': verify,
  'team-fix': fix,
  complete: async () => false,
  failed: (pass, flow) => (flow.revision ? finishRevision(pass, flow, flow.revision) : offerFailedWork(pass, flow)),
  cancelled: askForChanges,
};

/** True when the run has moved, so that there may be more to do. */
export async function advancePipeline(pass: Pass, flow: Pipeline): Promise<boolean> {
  // A failed run that is cancelled during a revision keeps the phase `failed`.
  if (pass.run.status === 'cancelled') return STEPS.cancelled(pass, flow);
  return (await applyChangeRequest(pass, flow)) || STEPS[flow.team.phase](pass, flow);
}
