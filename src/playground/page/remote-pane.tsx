import type { Branch } from '../protocol.ts';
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

type Props = { repository: string; branches: Branch[]; onClose: () => void };

export function RemotePane({ repository, branches, onClose }: Props) {
  return (
    <Pane title={`Git remote: ${repository}`} kind="remote" onClose={onClose}>
      <div className="branches">
        {branches.map((branch, i) => (
          <BranchDetails key={branch.name} branch={branch} open={i === 0} />
        ))}
      </div>
    </Pane>
  );
}
