import type { AgentDefinition } from '../../agent/definitions.ts';
import { type Permissions, permissionsFor } from '../../agent/permissions.ts';
import { appendJournal, type Dispatch, type Meter, readJournal, saveDispatch } from '../../store/dispatches.ts';
import { Superseded } from '../../store/epochs.ts';
import { touchCard } from '../../store/posts.ts';
import { fileBlock } from '../../store/remarks.ts';
import type { Run } from '../../store/runs.ts';
import { addSpending } from '../../store/spending.ts';
import type { Tx } from '../../store/store.ts';
import type { Repository } from '../../workspace/repository.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import type { Engine } from '../engine.ts';
import type { Job } from '../job.ts';
import { AgentWorkspace } from './agent-workspace.ts';
import { type Entry, Transcript } from './transcript.ts';

/** Their edits are thrown away. */
export const isJudge = (agent: string) =>
  ['verifier', 'code-reviewer', 'security-reviewer', 'reviewer'].includes(agent.toLowerCase());

type Extras = { usd?: number; more?: (tx: Tx) => Promise<void> };

/** A job that holds a dispatch. Nothing here is true until `record` has stored it. */
export class Worker implements Job {
  readonly about;
  readonly permissions: Permissions;
  readonly judges: boolean;
  readonly site: AgentWorkspace;
  private current: Transcript | undefined;

  constructor(
    readonly engine: Engine,
    readonly run: Run,
    readonly repo: Repository,
    readonly signal: AbortSignal,
    readonly dispatch: Dispatch,
    definition: AgentDefinition,
  ) {
    const { agent, spec } = dispatch.assignment;
    this.about = { agent, spec };
    this.permissions = permissionsFor(definition, spec);
    this.judges = isJudge(agent);
    this.site = new AgentWorkspace(this);
  }

  get meter(): Readonly<Meter> {
    return this.dispatch.meter;
  }

  get transcript(): Transcript {
    if (!this.current) throw new Error('The journal has no opening');
    return this.current;
  }

  workspace(): Promise<Workspace> {
    return this.site.get();
  }

  async load(): Promise<void> {
    await this.replay(await readJournal<Entry>(this.engine.store.db, this.dispatch.id, this.meter.opened));
  }

  /** Stores entries, and the meter and the cost that go with them, together or not at all. */
  async record(entries: Entry[], changes: Partial<Meter> = {}, { usd = 0, more }: Extras = {}): Promise<void> {
    const { id, meter } = this.dispatch;
    const opening = entries.findIndex((entry) => entry.kind === 'open');
    const opened = opening < 0 ? meter.opened : meter.entries + opening;
    const next = {
      meter: { ...meter, ...changes, opened, entries: meter.entries + entries.length },
      usd: this.dispatch.usd + usd,
    };
    await this.engine.store.transaction(async (tx) => {
      if (!(await saveDispatch(tx, { ...this.dispatch, ...next }))) throw new Superseded();
      await appendJournal(tx, id, meter.entries, entries);
      if (usd > 0) await addSpending(tx, usd);
      await more?.(tx);
      if (changes.activity) await touchCard(tx, this.run, 'progress');
    });
    Object.assign(this.dispatch, next);
    await this.replay(entries);
  }

  say(text: string, changes?: Partial<Meter>): Promise<void> {
    return this.record([{ kind: 'say', text }], changes);
  }

  write(body: (tx: Tx) => Promise<void>): Promise<void> {
    return this.record([], {}, { more: body });
  }

  show(text = 'Thinking'): Promise<void> {
    return this.record([], doing(text));
  }

  private async replay(entries: Entry[]): Promise<void> {
    const { db } = this.engine.store;
    for (const entry of entries) {
      if (entry.kind === 'open') this.current = new Transcript(entry);
      else if (entry.kind === 'file') this.transcript.addFile(entry.id, await fileBlock(db, this.run.id, entry.id));
      else this.transcript.add(entry);
    }
  }
}

export const doing = (text: string) => ({ activity: { text, since: Date.now() } });
