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

  function submit(form: FormData) {
    const inputs = view.blocks.filter((block) => block.type === 'input');
    const values = inputs.map(({ block_id, element }) => {
      const entered = form.getAll(block_id).map(String);
      return [block_id, element.type === 'plain_text_input' ? entered.join('') : entered];
    });
    act({ do: 'submit', view: view.id, values: Object.fromEntries(values) });
  }

  return (
    <Dialog title={view.title.text} onClose={() => act({ do: 'close', view: view.id })}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          submit(new FormData(event.currentTarget));
        }}
      >
        <Blocks on={view.id} blocks={view.blocks} errors={view.errors} />
        {view.submit && (
          <button type="submit" className="button primary">
            {view.submit.text}
          </button>
        )}
      </form>
    </Dialog>
  );
}
