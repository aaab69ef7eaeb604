// The library reports no clicks or input and alters mrkdwn, so blocks with those are drawn here.
import { type Block as DrawnBlock, Message } from 'slack-blocks-to-jsx';
import type { Block } from '../slack/blocks.ts';
import { profiles } from '../slack/directory.ts';
import type { Button, TextObject } from '../slack/elements.ts';
import { Input } from './input.tsx';
import { Text } from './mrkdwn.tsx';
import { useVisit } from './visit.ts';

const DATA = { users: profiles };

function buttonsIn(block: Block): Button[] {
  const elements = block.type === 'actions' ? block.elements : [block.type === 'section' ? block.accessory : undefined];
  return elements.filter((element) => element?.type === 'button');
}

function Content({ block, error }: { block: Block; error: string | undefined }) {
  const texts = (parts: (TextObject | { type: 'image' } | undefined)[]) =>
    parts.map((part) => part && part.type !== 'image' && <Text key={part.text} text={part} />);
  switch (block.type) {
    case 'actions':
      return null;
    case 'input':
      return <Input block={block} error={error} />;
    case 'context':
      return texts(block.elements);
    case 'section':
      return <div>{texts([block.text, ...(block.fields ?? [])])}</div>;
    default:
      return <Message blocks={[block as DrawnBlock]} name="" logo="" theme="light" data={DATA} withoutWrapper />;
  }
}

/** `on` is the `ts` of the message, or the id of the view. */
export function Blocks({ on, blocks, errors }: { on: string; blocks: Block[]; errors?: Record<string, string> }) {
  const { user, act } = useVisit();

  function click(button: Button) {
    if (button.url) window.open(button.url, '_blank', 'noreferrer');
    if (button.confirm && !window.confirm(button.confirm.text.text)) return;
    const label = button.text.text;
    const namesakes = blocks.flatMap(buttonsIn).filter(({ text }) => text.text === label);
    act({ do: 'click', user, on, label, nth: namesakes.indexOf(button) });
  }

  // Slack makes up new block ids at each edit, so only the place tells blocks apart.
  return [...blocks.entries()].map(([place, block]) => (
    <div key={place} className={`row ${block.type}`}>
      <Content block={block} error={errors?.[block.block_id]} />
      {buttonsIn(block).map((button) => (
        <button
          key={button.action_id}
          type="button"
          className={`button ${button.style ?? ''}`}
          onClick={() => click(button)}
        >
          {button.text.text}
        </button>
      ))}
    </div>
  ));
}
