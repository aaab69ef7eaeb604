// What a piece of work is called: on its card, in its commit and on its pull request.
import { oneLine, shorten } from '../plan/format.ts';
import type { PhaseProposal, Request } from '../store/runs.ts';
import type { Submission } from './dispatch/review.ts';
import type { Pass } from './pass.ts';

const SUBJECT_CHARS = 72;
const HEADING_CHARS = 200;

/** One line. A longer text is cut after a sentence, or else after a word where its script has spaces. */
export function asTitle(text: string, maxChars = SUBJECT_CHARS): string {
  const line = oneLine(text);
  if (line.length <= maxChars) return line;
  const start = line.slice(0, maxChars);
  const sentence = /^(.{20,}?)(?:[.!?] |。)/.exec(start)?.[1];
  const words = /^(.{20,}\S) /.exec(start)?.[1]?.replace(/[,;:]$/, '');
  return sentence ?? (words ? `${words}…` : shorten(line, maxChars));
}

export const asHeading = (text: string) => asTitle(text, HEADING_CHARS);

/** The heading of a dispatch or a follow-up, from its goals as they now are. */
export function phasesHeading(request: Request, proposals: PhaseProposal[]): string {
  if (request.kind === 'draft-plan') return asHeading(`Draft a plan: ${request.goal}`);
  const specs = proposals.filter(({ drafts }) => !drafts).map(({ spec }) => spec);
  const [first] = specs;
  if (request.kind === 'follow-up') return asHeading(`Follow-up to ${request.of}: ${first?.goal}`);
  const ids = specs.map(({ phase_id }) => phase_id);
  return asHeading(ids.length > 1 ? `Phases ${ids.join(', ')}` : `Phase ${ids[0]}: ${first?.goal}`);
}

/** The latest title that the planner or the verifier has given to the whole of a run. */
function runTitle({ run, dispatches }: Pass): string | undefined {
  const titles = [...dispatches].flatMap(([phaseId, { state }]) => {
    const seesWhole = /^(?:plan(?:-\d+)?|verify-\d+)$/.test(phaseId.slice(run.id.length + 1));
    return (seesWhole && state.at === 'returned' && state.outcome.result.title) || [];
  });
  return titles.at(-1);
}

export function headingOf(pass: Pass): string {
  const { origin, state } = pass.run;
  if (state.flow.kind === 'phases') return phasesHeading(origin.request, state.flow.proposals);
  const title = runTitle(pass);
  return title ? asTitle(title) : origin.title;
}

/** The title that an agent has written for this work, if one has. */
export function writtenTitle(pass: Pass, { returned, about }: Submission): string | undefined {
  const { flow } = pass.run.state;
  if (flow.kind === 'phases') return returned.outcome.result.title;
  const [task, ...others] = flow.tasks;
  return runTitle(pass) ?? (about.spec.goal.length > SUBJECT_CHARS && others.length === 0 ? task?.title : undefined);
}

export const changeTitle = (pass: Pass, work: Submission) => asTitle(writtenTitle(pass, work) ?? work.about.spec.goal);
