import type { Block } from '../slack/blocks.ts';
import { Drawn } from './drawn.tsx';

type Props = { block: Extract<Block, { type: 'input' }>; error: string | undefined };

/** An input block as a field of the form around it, named by its block id. */
export function Field({ block, error }: Props) {
  const { block_id: name, label, element, optional } = block;
  const about = { name, ariaLabel: label.text, required: !optional };
  return (
    <div
      className={'multiline' in element && element.multiline ? 'field multiline' : 'field'}
      // The library's text box has no name, and the same label as every other.
      ref={(field) => void Object.assign(field?.querySelector('textarea, select') ?? {}, about)}
    >
      <Drawn block={block} />
      {/* The library's menu neither shows nor tells what was chosen, so the page's styles hide it. */}
      {element.type === 'static_select' && (
        <select defaultValue={element.initial_option?.value}>
          {element.options.map(({ value, text }) => (
            <option key={value} value={value}>
              {text.text}
            </option>
          ))}
        </select>
      )}
      {error && <p role="alert">{error}</p>}
    </div>
  );
}
