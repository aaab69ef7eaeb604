import type { RunRequest } from '../../domain/request.ts';
import { type Caller, catchRefusal, newRunId, type Prepared } from '../draft.ts';
import { checkRunLimit } from '../run-limit.ts';
import type { Engine } from '../workflow.ts';

/** Has the request's workflow draft a run. */
export function prepareRun(engine: Engine, by: Caller, request: RunRequest): Promise<Prepared> {
  return catchRefusal(engine, async () => {
    const workflow = engine.workflows.find(({ requests }) => requests.includes(request.kind));
    if (!workflow) throw new Error(`No workflow is registered for ${request.kind}`);
    await checkRunLimit(engine);
    return workflow.open(engine, by, await newRunId(engine.store.db), request);
  });
}
