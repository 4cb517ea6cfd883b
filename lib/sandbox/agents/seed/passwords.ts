// A password has no form of its own, so it is known by what stands before it. Skills and plugins hold code too, which
// must still run, so a value that could be a word, a name or an expression is left.

const NAME = '(?:pass(?:word|wd|phrase)|(?<![a-z])(?:pwd?|pass)|secret|token|(?:api|access|secret|private)[ _-]?key)';
/** A quoted text, or a run up to a space. */
const VALUE = String.raw`"[^"\n]{1,200}"|'[^'\n]{1,200}'|\x60[^\x60\n]{1,200}\x60|[^\s"'\x60]{1,200}`;

const LEADS = [
  // `DB_PASSWORD=x`, `"password": "x"`, `**Password:** x`, `| password | x |`
  String.raw`${NAME}["'*\x60]{0,3} {0,20}(?:=(?![=>~])|:(?![:=])|\|(?!\|))\*{0,2} {0,20}`,
  // `the password for staging is x`
  String.raw`${NAME}(?: (?:for|of|to|on)(?: [\w.@'-]{1,40}){1,4}?)? is:? `,
  // `--password x`, `log in with password x`
  String.raw`(?:--[\w-]{0,20}${NAME}|\bpass(?:word|phrase)) `,
  String.raw`\bAuthorization["']?: ?["']?(?:Bearer|Basic|token) `,
  String.raw`(?:\bcurl\b.{0,200}? (?:-u|--user) ["']?[\w.@-]{1,80}:|\bmysql\w{0,10} .{0,200}?(?<= )-p|\bsshpass -p ?)`,
];
const LABELLED = LEADS.map((lead) => new RegExp(`(${lead})(${VALUE})`, 'gi'));
const IN_URL = /(:\/\/[^\s/:@]{0,200}:)(?![$<{%])[^\s/@]{1,200}(?=@[\w[])/g;

/** Variables, templates, calls and paths. */
const NOT_LITERAL = /^[$<%{[(/~.@#\\-]|\$[{(]|\{\{|[([]|:\/\/|^[A-Z][A-Z\d]*(?:_[A-Z\d]+)+$/;

function isPassword(lead: string, value: string, { quoted, prose }: { quoted: boolean; prose: boolean }): boolean {
  if (value.length < 4 || NOT_LITERAL.test(value)) return false;
  const isMixed = value.length >= 6 && /[a-z]/i.test(value) && /\d|.[!@#%^&*+]./.test(value) && !value.includes(' ');
  // In code, a bare value is a name, unless a shell is given it.
  if (!quoted && !prose && !/[A-Z]=$|-p ?$|\w:$|--[\w-]+[= ]$|(?:Bearer|Basic) $/.test(lead)) return false;
  if (isMixed) return true;
  // Plain words count only as a password, and only where nothing else could be meant.
  if (!/pass(?:word|wd|phrase)/i.test(lead) || /^password$/i.test(value)) return false;
  return /[A-Z]=$/.test(lead) || (prose && quoted && /(?:[:=|]\**| is) *$/.test(lead));
}

/** Replaces the passwords that a text names as such. */
export function withoutPasswords(name: string, text: string): string {
  const prose = /\.(?:mdx?|markdown|txt|rst|ya?ml)$/i.test(name);
  const clean = (whole: string, lead: string, given: string): string => {
    const quoted = /^["'`]/.test(given);
    const value = quoted ? given.slice(1, -1) : given.replace(/[.,;:)}\]*]+$/, '');
    return isPassword(lead, value, { quoted, prose }) ? lead + given.replace(value, 'REMOVED') : whole;
  };
  return LABELLED.reduce((rest, pattern) => rest.replace(pattern, clean), text.replace(IN_URL, '$1REMOVED'));
}
