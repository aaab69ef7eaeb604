import type { Block } from './blocks.ts';
import { MAX_INPUT_CHARS } from './elements.ts';
import type { View } from './team.ts';

type Input = Extract<Block, { type: 'input' }>;

/** By an input's block id, action id or label: a text, or the values or labels of options. */
export type FormValues = Record<string, string | string[]>;

function stateOf({ element, label, optional }: Input, entered: string | string[] | undefined): object {
  const refuse = (reason: string) => new Error(`Slack would not submit the form: "${label.text}" ${reason}`);
  const { type } = element;
  if (type === 'plain_text_input') {
    const value = String(entered ?? element.initial_value ?? '');
    const { min_length = 0, max_length = MAX_INPUT_CHARS } = element;
    if (!value && !optional) throw refuse('is required');
    if (value && (value.length < min_length || value.length > max_length)) {
      throw refuse(`takes ${min_length} to ${max_length} characters`);
    }
    return { type, value: value || null };
  }
  const initial = type === 'checkboxes' ? element.initial_options : element.initial_option;
  const chosen = [entered ?? initial ?? []].flat().map((wanted) => {
    if (typeof wanted !== 'string') return wanted;
    const option = element.options.find(({ value, text }) => value === wanted || text.text === wanted);
    if (!option) throw refuse(`has no option "${wanted}"`);
    return option;
  });
  if (chosen.length === 0 && !optional) throw refuse('is required');
  return type === 'checkboxes' ? { type, selected_options: chosen } : { type, selected_option: chosen[0] ?? null };
}

/** The `state.values` of a filled form. Inputs that `values` leaves out keep their initial value. */
export function fillForm(view: View, values: FormValues): object {
  const inputs = view.blocks.filter((block) => block.type === 'input');
  const namesOf = ({ block_id, element, label }: Input) => [block_id, element.action_id, label.text];
  const unknown = Object.keys(values).find((name) => !inputs.flatMap(namesOf).includes(name));
  if (unknown !== undefined) {
    throw new Error(`The form has no input "${unknown}". It has: ${inputs.map(({ label }) => label.text).join(', ')}`);
  }
  return Object.fromEntries(
    inputs.map((input) => {
      const entered = Object.entries(values).find(([name]) => namesOf(input).includes(name))?.[1];
      return [input.block_id, { [input.element.action_id]: stateOf(input, entered) }];
    }),
  );
}
