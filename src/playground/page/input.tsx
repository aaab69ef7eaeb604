import { useId } from 'react';
import type { Block } from '../slack/blocks.ts';

type InputBlock = Extract<Block, { type: 'input' }>;

function Control({ block: { block_id, element, optional }, id }: { block: InputBlock; id: string }) {
  const field = { id, name: block_id, required: !optional };
  if (element.type === 'plain_text_input') {
    const text = { ...field, defaultValue: element.initial_value, placeholder: element.placeholder?.text };
    return element.multiline ? <textarea rows={5} {...text} /> : <input {...text} />;
  }
  const multiple = element.type === 'checkboxes';
  const initial = multiple ? element.initial_options?.map(({ value }) => value) : element.initial_option?.value;
  return (
    <select {...field} multiple={multiple} defaultValue={initial}>
      {element.options.map(({ value, text }) => (
        <option key={value} value={value}>
          {text.text}
        </option>
      ))}
    </select>
  );
}

/** A field of a form, named by its block id. */
export function Input({ block, error }: { block: InputBlock; error: string | undefined }) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{block.label.text}</label>
      <Control block={block} id={id} />
      {block.hint && <small>{block.hint.text}</small>}
      {error && <p role="alert">{error}</p>}
    </div>
  );
}
