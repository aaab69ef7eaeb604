import { randomBytes } from 'node:crypto';
import { z } from 'zod';

/** Cutting a text in the middle of an emoji leaves half a surrogate pair, which is not valid Unicode. */
export const chars = (max = Number.MAX_SAFE_INTEGER) =>
  z
    .string()
    .min(1)
    .max(max)
    .refine((text) => !/\p{Surrogate}/u.test(text), 'holds half of a surrogate pair');

/** Slack makes up the ids that an app leaves out. */
export const id = chars(255).default(() => randomBytes(6).toString('base64url'));

export const plainText = (max: number) =>
  z.strictObject({ type: z.literal('plain_text'), text: chars(max), emoji: z.boolean().optional() });

const mrkdwn = (max: number) =>
  z.strictObject({ type: z.literal('mrkdwn'), text: chars(max), verbatim: z.boolean().optional() });

export const anyText = (max: number) => z.discriminatedUnion('type', [plainText(max), mrkdwn(max)]);

export const url = z.url().max(3000);
const style = z.enum(['primary', 'danger']).optional();

const confirm = z.strictObject({
  title: plainText(100),
  text: anyText(300),
  confirm: plainText(30),
  deny: plainText(30),
  style,
});

const actionable = { action_id: id, confirm: confirm.optional() };
const focusable = { focus_on_load: z.boolean().optional() };
const option = z.strictObject({ text: plainText(75), value: chars(150), description: plainText(75).optional() });
const richOption = option.extend({ text: anyText(75), description: anyText(75).optional() });

export const button = z.strictObject({
  type: z.literal('button'),
  ...actionable,
  text: plainText(75),
  value: chars(2000).optional(),
  url: url.optional(),
  style,
  accessibility_label: chars(75).optional(),
});

export const overflow = z.strictObject({
  type: z.literal('overflow'),
  ...actionable,
  options: z
    .array(option.extend({ url: url.optional() }))
    .min(1)
    .max(5),
});

export const choices = [
  z.strictObject({
    type: z.literal('static_select'),
    ...actionable,
    ...focusable,
    placeholder: plainText(150).optional(),
    options: z.array(option).min(1).max(100),
    initial_option: option.optional(),
  }),
  z.strictObject({
    type: z.literal('radio_buttons'),
    ...actionable,
    ...focusable,
    options: z.array(richOption).min(1).max(10),
    initial_option: richOption.optional(),
  }),
  z.strictObject({
    type: z.literal('checkboxes'),
    ...actionable,
    ...focusable,
    options: z.array(richOption).min(1).max(10),
    initial_options: z.array(richOption).min(1).optional(),
  }),
] as const;

export const MAX_INPUT_CHARS = 3000;

export const textInput = z.strictObject({
  type: z.literal('plain_text_input'),
  action_id: id,
  ...focusable,
  placeholder: plainText(150).optional(),
  initial_value: z.string().max(MAX_INPUT_CHARS).optional(),
  multiline: z.boolean().optional(),
  min_length: z.int().min(0).max(MAX_INPUT_CHARS).optional(),
  max_length: z.int().min(1).max(MAX_INPUT_CHARS).optional(),
});

export const image = z.strictObject({ type: z.literal('image'), image_url: url, alt_text: chars(2000) });

const styled = {
  style: z.partialRecord(z.enum(['bold', 'italic', 'strike', 'code', 'underline']), z.boolean()).optional(),
};
const span = z.strictObject({ type: z.literal('text'), text: chars(), ...styled });
const link = z.strictObject({ type: z.literal('link'), url, text: chars().optional(), ...styled });

const inlines = z.array(
  z.discriminatedUnion('type', [
    span,
    link,
    z.strictObject({ type: z.literal('user'), user_id: chars(), ...styled }),
    z.strictObject({ type: z.literal('usergroup'), usergroup_id: chars(), ...styled }),
    z.strictObject({ type: z.literal('channel'), channel_id: chars(), ...styled }),
    z.strictObject({ type: z.literal('broadcast'), range: z.enum(['here', 'channel', 'everyone']), ...styled }),
    z.strictObject({ type: z.literal('emoji'), name: chars(), unicode: chars().optional(), ...styled }),
    z.strictObject({
      type: z.literal('date'),
      timestamp: z.int(),
      format: chars(),
      fallback: chars().optional(),
      ...styled,
    }),
  ]),
);

const border = z.literal([0, 1]).optional();
const paragraph = z.strictObject({ type: z.literal('rich_text_section'), elements: inlines });

export const richTextPart = z.discriminatedUnion('type', [
  paragraph,
  z.strictObject({ type: z.literal('rich_text_quote'), elements: inlines, border }),
  z.strictObject({
    type: z.literal('rich_text_preformatted'),
    elements: z.array(z.discriminatedUnion('type', [span, link])),
    language: chars().optional(),
    border,
  }),
  z.strictObject({
    type: z.literal('rich_text_list'),
    style: z.enum(['bullet', 'ordered']),
    elements: z.array(paragraph),
    indent: z.int().min(0).max(8).optional(),
    offset: z.int().min(0).optional(),
    border,
  }),
]);

export type Button = z.infer<typeof button>;
export type TextObject = z.infer<ReturnType<typeof anyText>>;
export type Inline = z.infer<typeof inlines>[number];
