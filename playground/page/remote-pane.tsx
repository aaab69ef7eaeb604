import type { Branch, OpenPull } from '../protocol.ts';
import { Pane } from './pane.tsx';
import { ask, useVisit } from './visit.ts';

function BranchDetails({ branch: { name, commit, subjects, files }, open }: { branch: Branch; open: boolean }) {
  const { openFile } = useVisit();
  async function show(path: string) {
    const content = await ask(`file?${new URLSearchParams({ commit, path })}`).catch((error: Error) => error.message);
    openFile({ name: path, content });
  }
  return (
    <details open={open}>
      <summary>
        <b>{name}</b> <small>{commit.slice(0, 7)}</small>
      </summary>
      <h3>Files</h3>
      {files.map((path) => (
        <button key={path} type="button" className="link" onClick={() => show(path)}>
          {path}
        </button>
      ))}
      <h3>Commits</h3>
      <p className="commits">{subjects.join('\n')}</p>
    </details>
  );
}

const MOVES = [
  ['fail-ci', 'Fail CI'],
  ['request-changes', 'Request changes'],
  ['merge', 'Merge'],
] as const;

function PullDetails({ number, title, body, draft }: OpenPull) {
  const { act, openFile } = useVisit();
  return (
    <details open>
      <summary>
        <b>Pull request #{number}</b> {draft && <small>draft</small>}
      </summary>
      <button type="button" className="link" onClick={() => openFile({ name: title, content: body ?? '' })}>
        {title}
      </button>
      <div className="moves">
        {MOVES.map(([move, label]) => (
          <button key={move} type="button" className="button" onClick={() => act({ do: move, pull: number })}>
            {label}
          </button>
        ))}
      </div>
      <small>These stand in for GitHub. The bot answers in the run's thread.</small>
    </details>
  );
}

const RECORDS_BRANCH = 'team/records';

type Props = { repository: string; branches: Branch[]; pulls: OpenPull[]; onClose: () => void };

export function RemotePane({ repository, branches, pulls, onClose }: Props) {
  // A run's records are pushed after its code, which is what people look for first.
  const records = branches.filter(({ name }) => name === RECORDS_BRANCH);
  const code = branches.filter(({ name }) => name !== RECORDS_BRANCH);
  const newest = code.slice(0, 1).filter(({ name }) => records.length === 0 || name.startsWith('team/'));
  const opened = [...newest, ...records];
  return (
    <Pane title={`Git remote: ${repository}`} kind="remote" onClose={onClose}>
      <div className="branches">
        {pulls.map((pull) => (
          <PullDetails key={pull.number} {...pull} />
        ))}
        {[...new Set([...opened, ...code])].map((branch) => (
          <BranchDetails key={branch.name} branch={branch} open={opened.includes(branch)} />
        ))}
      </div>
    </Pane>
  );
}
