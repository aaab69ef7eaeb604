// What a story has left behind: in the database, on the remote, in Slack and among the machine's processes.
import { copyFileSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';

/** Reads a copy, so that the bot is the one to recover its own log. */
export function readStore(team) {
  const dir = mkdtempSync(join(team.root, 'copy-'));
  for (const name of ['team.sqlite', 'team.sqlite-wal']) {
    const file = join(team.env.TEAM_DATA_DIR, name);
    if (existsSync(file)) copyFileSync(file, join(dir, name));
  }
  const db = new Database(join(dir, 'team.sqlite'));
  const one = (query) => db.prepare(query).pluck().get();
  try {
    const replies = `select assignment ->> '$.spec.phase_id', count(*) from journal join dispatches on id = dispatch_id
      where entry ->> 'kind' = 'reply' group by id`;
    return {
      replies: new Map(db.prepare(replies).raw().all()),
      commands: one("select count(*) from inbox where key like 'command:%'"),
      outstanding: one(`select (select count(*) from posts where wanted > sent) + (select count(*) from runs where due)
        + (select count(*) from records where not pushed) + (select count(payload) from inbox)`),
      dayUsd: one('select total(usd) from spending'),
      runUsd: one('select total(usd) from dispatches'),
    };
  } finally {
    db.close();
    rmSync(dir, { recursive: true });
  }
}

/** Equal for two tellings of one story. Only ids, times and the order of parallel work are left out. */
export function outcomeOf(team) {
  const { remote, slack } = team;
  const id = team.runId();
  const plain = (text) =>
    text
      .replaceAll(id, 'RUN')
      .replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, 'TIME')
      .replace(/\b[0-9a-f]{8,}\b/g, 'HASH')
      .replace(/(Wall time:\*\*) \d+/g, '$1');
  const branch = remote.branches().find((name) => name !== 'main');
  const contentOf = (path) => {
    const text = plain(remote.git('show', `${branch}:${path}`));
    const entries = text.split(/^(?=### Phase )/m).map((entry) => entry.trim());
    return path.endsWith(`${id}/progress.md`) ? entries.sort() : text;
  };
  const commits = remote.git('log', '--format=%x00%B', '--name-only', `main..${branch}`).split('\0').slice(1);
  const isRecords = (commit) => commit.startsWith('Record the progress');
  const posted = slack.messages.filter((message) => message.user === slack.users.bot && !message.ephemeralTo);
  return {
    branches: remote.branches().map(plain),
    tree: Object.fromEntries(remote.list(branch).map((path) => [plain(path), contentOf(path)])),
    // Records go out in batches, so the number of their commits varies.
    code: commits.filter((commit) => !isRecords(commit)).map((commit) => plain(commit.replace(/^\.\w+\/.*\n/gm, ''))),
    emptyCommits: commits.filter((commit) => isRecords(commit) && !commit.trim().includes('\n')),
    messages: posted.map((message) => `${plain(message.text)} [${slack.buttonsOf(message)}]`).sort(),
    files: slack.files.map((file) => plain(file.name)).sort(),
  };
}

/** The command lines of processes that work in this folder. */
export function processesIn(root) {
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      try {
        const [environment, command] = ['environ', 'cmdline'].map((file) => readFileSync(`/proc/${pid}/${file}`));
        return environment.includes(root) || command.includes(root) ? String(command).replaceAll('\0', ' ') : [];
      } catch {
        return [];
      }
    });
}
