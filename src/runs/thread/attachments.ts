// Which files agents can be given, as far as that can be told before the model API has seen them.
import { createHash } from 'node:crypto';
import { imageDimensionsFromData } from 'image-dimensions';
import { fenced } from '../../agent/excerpt.ts';
import { decodeText } from '../../plan/decode.ts';
import type { Attached, Attachment, ImageType } from '../../store/remarks.ts';
import type { Engine } from '../engine.ts';
import { Refusal } from '../errors.ts';

/** The API takes 5 MB of base64 for an image, 32 MB for a request, and large images only 20 to a request. */
export const MAX_ATTACHMENT_BYTES = 3_500_000;
const MAX_IMAGE_PIXELS = 8000;
const A_RUN = { files: 20, bytes: 15_000_000, textBytes: 200_000 };

const IMAGE_TYPES: Record<string, ImageType> = {
  png: 'image/png',
  jpeg: 'image/jpeg',
  gif: 'image/gif',
  webp: 'image/webp',
};

export const sizeOf = (bytes: number): string =>
  bytes < 1_000_000 ? `${Math.ceil(bytes / 1000)} KB` : `${Math.ceil(bytes / 100_000) / 10} MB`;

/** Judged by its bytes, whatever its name says. Throws a Refusal that gives the reason. */
export function toAttachment({ settings: { redact } }: Engine, name: string, bytes: Buffer): Attachment {
  const file = { id: createHash('sha256').update(bytes).digest('hex'), name: redact(name), bytes: bytes.length };
  const image = imageDimensionsFromData(bytes);
  const media_type = image && IMAGE_TYPES[image.type];
  if (image && media_type) {
    if (Math.max(image.width, image.height) > MAX_IMAGE_PIXELS) {
      throw new Refusal(`it has ${image.width}×${image.height} pixels, and a side may have ${MAX_IMAGE_PIXELS}`);
    }
    const source = { type: 'base64' as const, media_type, data: bytes.toString('base64') };
    return { file: { ...file, kind: 'image' }, block: { type: 'image', source } };
  }
  const text = decodeText(bytes);
  if (text.includes('\0') || text.startsWith('%PDF-')) {
    throw new Refusal('it is neither text nor a PNG, JPEG, GIF or WebP image');
  }
  const block = { type: 'text' as const, text: fenced(redact(text.replaceAll('\r\n', '\n'))) };
  return { file: { ...file, kind: 'text' }, block };
}

/** Why one run cannot hold all of these, if it cannot. */
export function excessIn(files: Attached[]): string | undefined {
  const total = (some: Attached[]) => some.reduce((sum, { bytes }) => sum + bytes, 0);
  if (files.length > A_RUN.files) return `a run takes ${A_RUN.files} files`;
  if (total(files.filter(({ kind }) => kind === 'text')) > A_RUN.textBytes) {
    return `a run takes ${sizeOf(A_RUN.textBytes)} of text files in all`;
  }
  return total(files) > A_RUN.bytes ? `a run takes ${sizeOf(A_RUN.bytes)} of files in all` : undefined;
}
