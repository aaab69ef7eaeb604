// What runs, dispatches and checkpoints all say about a piece of work.
import type { AgentReturn } from '../plan/return.ts';
import type { PhaseSpec } from '../plan/spec.ts';

export type Person = { id: string; name: string };

/** An agent with its spec. */
export type About = { agent: string; spec: PhaseSpec };

/** The thing that `before_subagent_dispatch` approves. */
export type Proposal = About & {
  /** Checks that the phase or task names itself. Unlike the repository's, they can never be waived. */
  ownChecks: string[];
  /** For a phase of a plan: what people should look at before they approve. */
  doubts?: { doneWhenInferred: boolean; vague: boolean; notForAgent: string[]; warnings: string[] };
  /** For a phase of a plan: tells it from another that later takes its number. */
  fingerprint?: string;
  /** Phase ids that must be merged first. */
  after?: string[];
};

export type CheckResult = {
  command: string;
  passed: boolean;
  /** The work broke its own setup. */
  neverRan?: boolean;
  /** Setup commands that need secrets, so that they ran on the starting commit and not on this one. */
  reusedSetup?: string[];
  /** Who let this failure stand, because it also fails on the starting commit. */
  waivedBy?: Person;
  /** For a failure, the part of the output that matters. */
  output: string;
  ms: number;
};

/** As a checkpoint stores it. A stored shape changes only with a migration, so this is not the workspace's own type. */
export type FileChange = {
  path: string;
  status: 'added' | 'modified' | 'deleted' | 'renamed';
  from?: string;
  added: number;
  removed: number;
  binary: boolean;
};

/** One return of an agent, with the bot's own measurements. */
export type Outcome = {
  /** 1 for the dispatch's first return. */
  n: number;
  result: AgentReturn;
  /** Set when the bot, not the agent, chose the status. */
  stoppedBy?: 'budget' | 'checks' | 'invalid' | 'refusal';
  checks: CheckResult[];
  /** The agent's last snapshot, and how many files differ from the code that it was given. */
  commit: string;
  changedFiles: number;
  wallSeconds: number;
  toolCalls: number;
  /** When the agent went on after its previous return (0 for the first), and when it returned. */
  since: number;
  at: number;
};

/** Material that an agent gets beside its spec. */
export type Note = { title: string; text: string };
