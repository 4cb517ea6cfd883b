/** How long a signalled command has to end by itself. */
export const GRACE_MS = 3000;

/** Nobody is there to page through output, edit a message or answer a question. */
export const UNATTENDED = {
  PAGER: 'cat',
  GIT_PAGER: 'cat',
  GIT_EDITOR: 'true',
  GIT_TERMINAL_PROMPT: '0',
  GH_PROMPT_DISABLED: '1',
  PIP_NO_INPUT: '1',
  DEBIAN_FRONTEND: 'noninteractive',
};
