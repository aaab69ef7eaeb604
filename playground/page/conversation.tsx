import { type ReactNode, useState } from 'react';
import type { Suggestion } from '../protocol.ts';
import type { Message } from '../slack/team.ts';
import { Pane } from './pane.tsx';
import { Post } from './post.tsx';
import { useVisit } from './visit.ts';

/** Its styles keep it scrolled to the newest message, until the reader scrolls away. */
const History = ({ children }: { children: ReactNode }) => (
  <div className="history">
    <div>{children}</div>
  </div>
);

const encoded = (file: File) =>
  new Promise<{ name: string; mimetype: string; base64: string }>((resolve, reject) => {
    const reader = new FileReader();
    reader.onerror = () => reject(reader.error);
    reader.onload = () =>
      resolve({ name: file.name, mimetype: file.type, base64: String(reader.result).split(',')[1] ?? '' });
    reader.readAsDataURL(file);
  });

function Composer({ thread }: { thread?: string }) {
  const { user, act } = useVisit();
  const [draft, setDraft] = useState('');
  const [attached, setAttached] = useState<File[]>([]);
  const label = thread ? 'Reply, or steer with @team-dispatch' : 'Message #main, mention @team-dispatch, or type /team';

  async function send() {
    const text = draft.trim();
    if (!text && attached.length === 0) return;
    setDraft('');
    const files = await Promise.all(attached.map(encoded));
    const sent = await act(
      text.startsWith('/') && !thread ? { do: 'command', user, text } : { do: 'say', user, text, thread, files },
    );
    if (sent) setAttached([]);
    else setDraft(text);
  }

  return (
    <div className="composer">
      <textarea
        rows={1}
        aria-label={label}
        placeholder={label}
        value={draft}
        onChange={({ target }) => setDraft(target.value)}
        onKeyDown={(event) => {
          if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing) return;
          event.preventDefault();
          send();
        }}
      />
      <label className="button attach">
        {attached.length > 0 ? `${attached.length} attached` : 'Attach'}
        <input
          type="file"
          multiple
          value=""
          onChange={({ target }) => setAttached([...attached, ...(target.files ?? [])])}
        />
      </label>
      <button type="button" className="button primary" onClick={send}>
        Send
      </button>
    </div>
  );
}

export function Channel({ messages, suggestions }: { messages: Message[]; suggestions: Suggestion[] }) {
  const { user, act } = useVisit();
  const posts = messages.filter(({ thread_ts, broadcast }) => !thread_ts || broadcast);
  return (
    <Pane title="# main" kind="channel">
      <History>
        {posts.length === 0 && (
          <p className="welcome">
            This page stands in for a Slack channel. Pick a command below. No agent starts and no code is pushed until
            you approve it.
          </p>
        )}
        {posts.map((post) => (
          <Post
            key={post.ts}
            message={post}
            replies={messages.filter(({ thread_ts }) => thread_ts === post.ts).length}
          />
        ))}
      </History>
      <div className="suggestions">
        {suggestions.map(({ command, shows }) => (
          <button key={command} type="button" onClick={() => act({ do: 'command', user, text: command })}>
            <code>{command}</code>
            <span>{shows}</span>
          </button>
        ))}
      </div>
      <Composer />
    </Pane>
  );
}

export function Thread({ ts, messages, onClose }: { ts: string; messages: Message[]; onClose: () => void }) {
  return (
    <Pane title="Thread" kind="thread" onClose={onClose}>
      <History>
        {messages
          .filter((message) => message.ts === ts || message.thread_ts === ts)
          .map((message) => (
            <Post key={message.ts} message={message} />
          ))}
      </History>
      <Composer thread={ts} />
    </Pane>
  );
}
