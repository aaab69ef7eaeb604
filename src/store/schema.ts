import type { Kysely } from 'kysely';

/** Times are milliseconds since 1970. Columns marked JSON hold the types of the file that queries them. */
type Json = string;

export type Tables = {
  inbox: { key: string; lane: string; payload: Json | null; received_at: number };
  runs: {
    id: string;
    channel: string;
    requester_id: string;
    status: string;
    epoch: number;
    origin: Json;
    state: Json;
    /** The wake-ups that no pass has served yet, so that a start skips the runs that only wait. */
    due: number;
    pack_count: number;
    cancel_wanted: Json | null;
    created_at: number;
    updated_at: number;
  };
  dispatches: {
    id: string;
    run_id: string;
    step: string;
    epoch: number;
    usd: number;
    assignment: Json;
    state: Json;
    meter: Json;
    created_at: number;
  };
  /** The dispatches that wait for an agent slot. */
  line: { dispatch_id: string; run_id: string; channel: string; turn: number; joined_at: number };
  journal: { dispatch_id: string; seq: number; entry: Json };
  checkpoints: {
    id: string;
    run_id: string;
    key: string | null;
    status: string;
    hash: string;
    ask: Json;
    decision: Json | null;
    created_at: number;
  };
  records: { run_id: string; key: string; body: Json; pushed: number; created_at: number };
  packs: { run_id: string; seq: number; pack: Uint8Array };
  posts: {
    run_id: string;
    key: string;
    channel: string;
    content: Json;
    /** Raised at each change; the post is current once `sent` has caught up. */
    wanted: number;
    sent: number;
    /** The version that people wait for. Later ones are only progress, and may be paced. */
    urgent: number;
    attempted_at: number | null;
    ts: string | null;
    created_at: number;
  };
  check_results: { key: string; run_id: string; result: Json };
  /** `waits_on` is its branch until it is in a pull request; `pull` is that pull request. */
  pushes: {
    run_id: string;
    commit_id: string;
    waits_on: string | null;
    pull: string | null;
    told: Json;
    link: Json;
    created_at: number;
  };
  watches: { pull: string; pushed_at: number; due_at: number };
  findings: { id: string; run_id: string; standing_on: string | null; fix_run: string | null; found: Json };
  remarks: { run_id: string; seq: number; body: Json };
  attachments: { run_id: string; id: string; block: Json };
  spending: { day: string; usd: number };
  channel_repositories: { channel: string; repository: string };
  allowed_hosts: { repository: string; host: string; allowed_by: string };
};

export type Db = Kysely<Tables>;
