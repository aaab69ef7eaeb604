// What the stand-in knows of its one repository, and the moves that people and CI make there.
import { execFileSync } from 'node:child_process';
import type { Build, PullRequest, Review } from './shapes.ts';

const IDENTITY = ['-c', 'user.name=GitHub', '-c', 'user.email=noreply@example.com'];

export class HostedRepository {
  readonly pulls: PullRequest[] = [];
  readonly builds: Build[] = [];
  #lastId = 100;

  /** `gitDir` is a real bare repository, so branches and merges are git's own. */
  constructor(readonly gitDir: string) {}

  #git(...args: string[]): string {
    const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };
    return execFileSync('git', ['--git-dir', this.gitDir, ...IDENTITY, ...args], { env, stdio: 'pipe' })
      .toString()
      .trim();
  }

  tip(branch: string): string | undefined {
    const ref = `refs/heads/${branch}`;
    const lines = this.#git('for-each-ref', '--format=%(refname) %(objectname)', ref).split('\n');
    return lines.find((line) => line.startsWith(`${ref} `))?.slice(ref.length + 1);
  }

  /** The files under `<branch>/<folder>`, one after another. */
  folder(path: string): string | undefined {
    const branches = this.#git('for-each-ref', '--format=%(refname:lstrip=2)', 'refs/heads').split('\n');
    const branch = branches.find((name) => path.startsWith(`${name}/`));
    if (!branch) return undefined;
    const ref = `refs/heads/${branch}`;
    const folder = `${path.slice(branch.length + 1)}/`;
    const files = this.#git('ls-tree', '-rz', '--name-only', ref)
      .split('\0')
      .filter((file) => file.startsWith(folder));
    return files.map((file) => `==> ${file}\n\n${this.#git('show', `${ref}:${file}`)}`).join('\n\n') || undefined;
  }

  isAhead(head: string, base: string): boolean {
    return this.#git('rev-list', '-1', `refs/heads/${base}..refs/heads/${head}`) !== '';
  }

  /** An open pull request follows its branch. */
  pull(number: number): PullRequest | undefined {
    const pull = this.pulls[number - 1];
    const sha = pull?.state === 'open' && this.tip(pull.head);
    return pull && sha && sha !== pull.sha ? this.change(pull, { sha }) : pull;
  }

  open(fields: Pick<PullRequest, 'title' | 'body' | 'head' | 'base' | 'draft'>): PullRequest {
    const fresh = { number: this.pulls.length + 1, merged: false, reviews: [], updatedAt: new Date().toISOString() };
    const pull: PullRequest = { ...fields, ...fresh, state: 'open', sha: this.tip(fields.head) ?? '' };
    this.pulls.push(pull);
    return pull;
  }

  change(pull: PullRequest, fields: Partial<PullRequest>): PullRequest {
    return Object.assign(pull, fields, { updatedAt: new Date().toISOString() });
  }

  /** With a merge commit. It throws on a conflict. */
  merge(pull: PullRequest): void {
    const { number, sha, base } = this.pull(pull.number) ?? pull;
    const ref = `refs/heads/${base}`;
    const tree = this.#git('merge-tree', '--write-tree', ref, sha);
    this.#git(
      'update-ref',
      ref,
      this.#git('commit-tree', tree, '-p', ref, '-p', sha, '-m', `Merge pull request #${number}`),
    );
    this.change(pull, { state: 'closed', merged: true });
  }

  review(pull: PullRequest, fields: Partial<Review>): Review {
    const usual = {
      login: 'colleague',
      state: 'CHANGES_REQUESTED' as const,
      association: 'MEMBER',
      body: '',
      comments: [],
    };
    const review = { id: ++this.#lastId, ...usual, ...fields };
    this.change(pull, { reviews: [...pull.reviews, review] });
    return review;
  }

  /** CI ends on the pull request's head. `logs` is by job. */
  build(pull: PullRequest, logs: Record<string, string>, fields: Partial<Pick<Build, 'via' | 'name' | 'passed'>> = {}) {
    const jobs = Object.entries(logs).map(([name, log]) => ({ id: ++this.#lastId, name, log }));
    const { sha } = this.pull(pull.number) ?? pull;
    this.builds.push({ id: ++this.#lastId, via: 'actions', name: 'CI', passed: false, sha, jobs, ...fields });
  }
}
