import type { ReactNode } from 'react';

type Props = { title: string; kind: 'channel' | 'thread' | 'remote'; onClose?: () => void; children: ReactNode };

export function TitleBar({ title, onClose }: Pick<Props, 'title' | 'onClose'>) {
  return (
    <header className="title-bar">
      <h2>{title}</h2>
      {onClose && (
        <button type="button" aria-label="Close" onClick={onClose}>
          ×
        </button>
      )}
    </header>
  );
}

export function Pane({ title, kind, onClose, children }: Props) {
  return (
    <section className={`pane ${kind}`} aria-label={kind}>
      <TitleBar title={title} onClose={onClose} />
      {children}
    </section>
  );
}
