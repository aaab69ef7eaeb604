export const quantile = (values, q) =>
  values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * q))];
export const median = (values) => quantile(values, 0.5);

const round = (value) =>
  value >= 100 ? Math.round(value).toLocaleString('en') : value.toPrecision(value >= 10 ? 3 : 2);

/** The median, with the least and the most. */
export const spread = (values, unit = 'ms') =>
  `${round(median(values))} ${unit}${values.length > 1 ? ` (${round(Math.min(...values))}–${round(Math.max(...values))})` : ''}`;

/** Prints Markdown, ready for docs/performance.md. */
export function table(title, header, rows) {
  const line = (cells) => `| ${cells.join(' | ')} |`;
  console.log([`\n### ${title}\n`, line(header), line(header.map(() => '---')), ...rows.map(line)].join('\n'));
}

export async function timed(body) {
  const started = performance.now();
  await body();
  return performance.now() - started;
}
