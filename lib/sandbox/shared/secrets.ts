import { basename } from 'node:path';

const SECRET_WORD =
  /(?:^|[^a-z])(?:(?:api|access|private|secret)?keys?|(?:auth|access|api)?tokens?|secrets?|pass(?:word|wd|phrase)?|auth(?:orization)?|credentials?|cookie|bearer|pat|dsn)(?:$|[^a-z])/;

const SECRET_FILE =
  /^(?:\.env(?!\.(?:example|sample|template)$)(?:\..*)?|.*\.env|\.envrc|\.(?:npmrc|netrc|pypirc|pgpass|git-credentials|claude\.json)|(?:.*[._-])?(?:credentials?|creds|secrets?|tokens?|auth)\.(?:json|toml|ya?ml|txt)|credentials|hosts\.yml|id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)?|.*\.(?:pem|key|p12|pfx)|\.(?:ssh|gnupg|aws|azure|kube|docker)|gcloud)$/i;

/** Keys whose form gives them away. */
const TOKEN =
  /\b(?:sk-[\w-]{20,}|[sr]k_live_\w{16,}|gh[pousr]_\w{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}|xox[a-z]-[\w-]{20,}|npm_[A-Za-z0-9]{30,}|hf_[A-Za-z0-9]{30,}|A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|eyJ[\w-]{10,2000}\.eyJ[\w-]{10,}\.[\w-]+)|-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----[\w\s+/=\\:,]{40,}/g;

/** A value that only names a variable, as `${TOKEN}`, `Bearer $TOKEN`, `${ROOT}/bin` and `{env:TOKEN}` do. */
const REFERENCE = /^(?:Bearer )?(?:\$[A-Z_][A-Z\d_]*|\$\{\w+\}|\{env:\w+\})(?:\/[\w./-]*)?$/;

export function isSecretName(name: string): boolean {
  return SECRET_WORD.test(name.replace(/([a-z])([A-Z])/g, '$1_$2').toLowerCase());
}

/** Whether a file or folder is of a kind that holds keys. */
export function isSecretFile(path: string): boolean {
  return SECRET_FILE.test(basename(path));
}

export function isSecretPlace(path: string): boolean {
  return path.split('/').some(isSecretFile);
}

export function isReference(value: unknown): boolean {
  return typeof value === 'string' && REFERENCE.test(value);
}

/** Gives a function that replaces known forms of key, and the values of the host's secret variables, in a text. */
export function redactor(env: NodeJS.ProcessEnv): (text: string) => string {
  const values = Object.entries(env).flatMap(([name, value = '']) =>
    isSecretName(name) && value.length >= 12 && !value.startsWith('/') ? [value] : [],
  );
  return (text) => values.reduce((rest, value) => rest.replaceAll(value, 'REMOVED'), text).replace(TOKEN, 'REMOVED');
}

/** A long run of letters and digits, or a UUID, which no word or version is. */
function isOpaque(text: string): boolean {
  const runs = text.match(/[A-Za-z0-9]{16,}/g) ?? [];
  return runs.some((run) => /\d/.test(run)) || /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/i.test(text);
}

/** Whether a URL in a text has a user, a password or a query, where keys go under any name. */
export function hasUrlSecret(text: string): boolean {
  return /:\/\/(?!git@)[^\s/]{1,2000}@|:\/\/[^\s?]{1,2000}\?\S/.test(text);
}

/** Whether a server's command line or address may hold a key. It errs towards yes. */
export function mayHoldSecret(parts: readonly string[]): boolean {
  const wordsOf = (part: string): string[] => part.replace(/["']/g, '').split(/[\s,]+|(?<!\$)\{|(?<=^--env)=/);
  const words = parts.flatMap((part) => (isReference(part) ? [part] : wordsOf(part)));
  return words.some((word, index) => {
    if (hasUrlSecret(word) || isOpaque(word.replace(/@sha256:\w+/, ''))) return true;
    const [, name, value] = /^([\w-]+)[=:](?!\/\/)(.*)$/.exec(word) ?? /^(-[\w-]+)$/.exec(word) ?? [];
    const given = value || words[index + 1];
    if (name === undefined || given === undefined || isReference(given)) return false;
    // A variable or a header, whatever its name, is treated as those in `env` and `headers` are.
    return isSecretName(name) || /^(?:--headers?|-H|[A-Z][A-Z\d_]+)$/.test(name);
  });
}
