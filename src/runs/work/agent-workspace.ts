// An agent's workspace for the length of one job, and what the agent has to be told about it.
import { notices } from '../../agent/prompts/notices.ts';
import { checkCommands } from '../../plan/checks.ts';
import type { PhaseSpec } from '../../plan/spec.ts';
import { describeEnd } from '../../workspace/sandbox/sandbox.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { report } from '../checks/command.ts';
import { prepareAgentWorkspace, proveSetup } from '../checks/environment.ts';
import { hashOf } from '../hash.ts';
import type { Worker } from './worker.ts';

export const workspaceName = (phaseId: string) => `agent-${hashOf(phaseId).slice(0, 10)}`;

const NEGATION = /\b(?:not|no|never|without|ignored?|untracked)\b|n't/i;

/** Those of setup's files that the assignment asks for, such as a lock file that is to be committed. */
function askedFor({ goal, done_when }: PhaseSpec, paths: string[]): string[] {
  const prose = [goal, ...done_when].filter((line) => checkCommands([line]).length === 0 && !NEGATION.test(line));
  const words = new Set(prose.flatMap((line) => line.split(/[\s`'"(),:;]+/)).map((word) => word.replace(/\.$/, '')));
  return paths.filter((path) => words.has(path));
}

export class AgentWorkspace {
  readonly #worker: Worker;
  readonly #workspace: Workspace;
  readonly #news: string[] = [];
  #ready: Promise<void> | undefined;

  constructor(worker: Worker) {
    this.#worker = worker;
    this.#workspace = worker.repo.workspaceNamed(workspaceName(worker.about.spec.phase_id));
  }

  /** Made on first use at the last snapshot, and again after it has been removed for its size. */
  async get(): Promise<Workspace> {
    await this.#ready;
    if (this.#workspace.isLost) {
      this.#noteInterruption();
      this.#news.push(notices.workspaceReset());
      this.#ready = undefined;
    }
    this.#ready ??= this.#open();
    await this.#ready;
    return this.#workspace;
  }

  /** What has happened since the agent was last told, between its own calls. */
  async takeNews(): Promise<string[]> {
    await this.get();
    this.#noteInterruption();
    return [...new Set(this.#news.splice(0))];
  }

  /** For an agent that goes on in a new job. Its sandbox session ended with the old one. */
  noteResume(): void {
    const { entries } = this.#worker.transcript;
    const told = entries.findLastIndex((entry) => entry.kind === 'say' && entry.text.includes(notices.sessionEnded()));
    const used = entries.findLastIndex(
      (entry) => entry.kind === 'reply' && entry.reply.calls.some(({ name }) => name === 'Bash'),
    );
    if (used > told) this.#news.push(notices.sessionEnded());
  }

  close(): Promise<void> {
    return this.#workspace.endSession();
  }

  #noteInterruption(): void {
    const cause = this.#workspace.takeInterruption();
    if (cause === 'closed') this.#news.push(notices.sessionEnded());
    else if (cause) this.#news.push(notices.processesStopped(describeEnd(cause, this.#workspace.limits)));
  }

  async #open(): Promise<void> {
    const [worker, workspace] = [this.#worker, this.#workspace];
    const { meter, dispatch, about } = worker;
    // Only a shell and the checks have any use for what setup makes.
    if (!worker.permissions.tools.includes('Bash')) {
      if (meter.entries === 0 && dispatch.assignment.checks.length > 0) await proveSetup(worker);
      return workspace.restore(meter.snapshot);
    }
    const failure = await prepareAgentWorkspace(worker, workspace, meter.snapshot, meter.pending !== undefined);
    // A setup that outgrew the disk has taken the workspace with it.
    if (workspace.isLost) await workspace.restore(meter.snapshot);
    if (failure) this.#news.push(notices.setupFailed(await report(worker, failure)));
    const claimed = worker.judges ? [] : askedFor(about.spec, workspace.setupFiles);
    if (!meter.pending && (workspace.mayHaveChanged || claimed.length > 0)) {
      const { commit } = await workspace.snapshot(undefined, claimed);
      if (commit !== meter.snapshot) await worker.record([], { snapshot: commit });
    }
    const { setupFiles } = workspace;
    if (meter.entries === 0 && setupFiles.length > 0 && !worker.judges) this.#news.push(notices.setupFiles(setupFiles));
  }
}
