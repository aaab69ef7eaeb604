// The repository that the end-to-end tests work on, and the agents' usual moves in it.
import { call, finish, steps } from '../../playground/model/steps.ts';

export const PLAN = `# Task plan: invoices

## Phases

### Phase 1: Set up the shop
- [x] Create the project
- **Status:** complete

### Phase 2: Add invoice totals
- [ ] Add \`total(lines)\` to src/total.js
- **Done when:**
  - Run \`node test/total.js\`, must pass
- **Status:** pending

### Phase 3: Write the guide
- [ ] Describe totals in docs/guide.md
- **Status:** pending

### Phase 4: Polish
`;

export const SHOP = {
  'task_plan.md': PLAN,
  'findings.md': '# Findings\n\nPrices are in cents.\n',
  'progress.md': '# Progress\n\nStarted on Monday.\n',
  '.gitignore': 'build/\n',
  'src/price.js': 'exports.price = (line) => line.cents * line.count;\n',
  'src/legacy.js': `${Array.from({ length: 30 }, (_, i) => `exports.old${i} = ${i};`).join('\n')}\n`,
  'test/total.js': `const { total } = require('../src/total.js');
require('node:assert').strictEqual(total([{ cents: 200, count: 2 }, { cents: 50, count: 1 }]), 450);
`,
};

export const TOTAL =
  "const { price } = require('./price.js');\nexports.total = (lines) => lines.reduce((sum, line) => sum + price(line), 0);\n";
export const WRONG_TOTAL = 'exports.total = () => 0;\n';
export const TOTAL_CHECK = '`node test/total.js` exits 0';

export const write = (file_path, content) => call('Write', { file_path, content });
export const bash = (command) => call('Bash', { command });
export const addsTotal = steps(
  write('src/total.js', TOTAL),
  finish({ summary: 'Added totals.', artifacts: ['src/total.js'] }),
);

/** A judge's return, with evidence that each criterion is met. */
export const judges = (fields) => (turn) => {
  const evidence = turn.spec.done_when.map((criterion) => ({ criterion, met: true, evidence: 'Read in the diff' }));
  return finish({ verdict: 'pass', defects: [], evidence, ...fields });
};

export const task = (id, fields = {}) => ({
  id,
  title: `Write ${id}.txt`,
  done_when: [`\`test -f ${id}.txt\` exits 0`],
  files: [`${id}.txt`],
  depends_on: [],
  ...fields,
});

/**
 * A script for a whole run. `roles` maps the end of a phase id (a regular expression, such as `task-a` or `fix-\\d`) to
 * its script. Roles that are left out do their job well; a worker writes the file named after its task.
 */
export function runScript(tasks, roles = {}) {
  const usual = {
    explore: finish({ summary: 'Prices live in src/price.js.' }),
    plan: finish({ summary: 'Planned.', tasks, decided: ['Keep prices in cents'] }),
    prd: finish({ summary: 'Scoped.', acceptance: ['Totals are in cents'], out_of_scope: ['Taxes'] }),
    'verify-\\d+(-\\w+)?': judges({ summary: 'All criteria hold.' }),
    'task-[\\w.]+': (turn) => steps(write(`${turn.phaseId.split('-task-')[1]}.txt`, `${turn.spec.goal}\n`), finish()),
  };
  return (turn) => {
    const role = [...Object.entries(roles), ...Object.entries(usual)].find(([end]) =>
      new RegExp(`-${end}$`).test(turn.phaseId),
    );
    if (!role) throw new Error(`No script for ${turn.phaseId}`);
    return role[1];
  };
}
