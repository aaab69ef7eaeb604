import { plainText } from './markdown.ts';

const FOR_PEOPLE = [
  /^(?:git )?commit(?:$|[,.]| (?:and|&|with|to|all|everything|changes|locally|the (?:\w+ )*(?:changes?|work|fix|code))\b| [+&])/i,
  /^(?:git push\b|push(?:$|[,.]| (?:the |all )?(?:branch|changes|commits?|code|tags?)\b| (?:\S+ )?to (?:the )?(?:origin|main|master|remote|github|gitlab|branch)\b| and\b))/i,
  /^(?:open|create|raise|submit|merge) (?:an? |the )?(?:draft )?(?:pr|pull request|merge request)(?:$|[,.]| (?:to|for|against|into|with|and|on)\b)|^merge (?:\S+ )?(?:in)?to (?:main|master|develop)\b/i,
  /^(?:update|log|record|document|write|mark|note|append|更新|记录).{0,40}(?<![\w-])(?:progress|task_plan)\.md.{0,30}$/i,
  /^(?:verify|confirm|check|wait for) (?:that )?ci (?:passes|is green|to pass)/i,
  /^(?:deliver|hand (?:off|over)|present|report)\b.{0,30}\bto (?:the )?user\b|^(?:get|await|wait for) (?:the )?(?:user|owner|human|team)(?:'s)? (?:approval|review|sign-off|confirmation)/i,
  /^(?:the )?(?:user|owner|human) (?:approves|approval|confirms|reviews|signs off)\b/i,
  /^(?:git ?)?提交(?:并推送|(?:本轮|本次|所有)?(?:代码|修复|改动|变更)|$)|^推送(?:到|至) ?(?:远程|github|origin|main)/i,
];

/** Committing, pushing and keeping the records are the bot's job, and approving is a person's. */
export function isNonAgentStep(line: string): boolean {
  const plain = plainText(line);
  return FOR_PEOPLE.some((pattern) => pattern.test(plain));
}

const RISKS = [
  {
    name: 'before_migration',
    topic: /\bmigrat|迁移|遷移|マイグレーション|마이그레이션|\bmigra[cç]/i,
    act: /^(?:migrate\b|(?:run|apply|execute)\b.{0,40}\bmigrations?\b|(?:执行|运行).{0,12}迁移)/i,
  },
  {
    name: 'before_deploy',
    topic: /\b(?:re)?deploy|\broll ?out\b|\bgo[ -]live\b|部署|上线|デプロイ|배포|\bdespl(?:ieg|eg)|\bdéploi/i,
    act: /^(?:(?:re)?deploy\b|roll out\b|部署[到至])/i,
  },
  {
    name: 'before_publish',
    topic:
      /\bpublish|^(?:\S+ )?release$|^release\b(?! notes)|\b(?:and|&) release\b|发布(?!前)|發布|リリース|\bpublica(?:r|ción|ção)/i,
    act: /^(?:(?:npm |cargo )?publish\b|(?:cut|tag|create) (?:an? |the )?(?:\S+ )?release\b(?! notes)|发布[到至])/i,
  },
];

/** A checkpoint for each risk that the title is about, or that a step tells the agent to take. */
export function riskCheckpoints(goal: string, steps: string[]): string[] {
  const plain = steps.map(plainText);
  return RISKS.filter(({ topic, act }) => topic.test(goal) || plain.some((step) => act.test(step))).map(
    ({ name }) => name,
  );
}
