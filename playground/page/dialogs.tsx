import type { ReactNode } from 'react';
import type { View } from '../slack/team.ts';
import { Blocks } from './blocks.tsx';
import { TitleBar } from './pane.tsx';
import { type OpenFile, useVisit } from './visit.ts';

const showModal = (dialog: HTMLDialogElement | null) => dialog?.showModal();

function Dialog({ title, onClose, children }: { title: string; onClose: () => void; children: ReactNode }) {
  return (
    <dialog ref={showModal} aria-label={title} onClose={onClose}>
      <TitleBar title={title} onClose={onClose} />
      {children}
    </dialog>
  );
}

export function FileDialog({ file, onClose }: { file: OpenFile; onClose: () => void }) {
  return (
    <Dialog title={file.name} onClose={onClose}>
      {file.content.startsWith('data:image/') ? (
        <img src={file.content} alt={file.name} />
      ) : (
        <pre className="source">{file.content}</pre>
      )}
    </Dialog>
  );
}

export function ViewDialog({ view }: { view: View }) {
  const { act } = useVisit();
  const close = () => act({ do: 'close', view: view.id });

  return (
    <Dialog title={view.title.text} onClose={close}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          const values = [...new FormData(event.currentTarget)].map(([name, value]) => [name, String(value)]);
          act({ do: 'submit', view: view.id, values: Object.fromEntries(values) });
        }}
        // The library makes every text box multiline.
        onKeyDown={(event) => {
          if (event.key !== 'Enter' || !(event.target as Element).matches('.field:not(.multiline) textarea')) return;
          event.preventDefault();
          event.currentTarget.requestSubmit();
        }}
      >
        <Blocks on={view.id} blocks={view.blocks} errors={view.errors} onLeave={close} />
        {view.submit && (
          <button type="submit" className="button primary">
            {view.submit.text}
          </button>
        )}
      </form>
    </Dialog>
  );
}
