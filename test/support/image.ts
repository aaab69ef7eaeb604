/** A PNG of one pixel. With a width, its header claims that width. */
export function png(width = 1) {
  const bytes = Buffer.from(
    'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==',
    'base64',
  );
  bytes.writeUInt32BE(width, 16);
  return bytes;
}

export const screenshot = (content = png()) => ({ name: 'screen.png', mimetype: 'image/png', content });
