# Your own aliases and functions for the shell in every sandbox. agent-infra never changes this file.
# A sandbox gets a copy each time it starts, and its agent can read that copy, so keep secrets out.
#
# Already defined: claude-yolo (cy), codex-yolo (xy), gemini-yolo (gy), opencode-yolo (oy).

# alias gs='git status --short'
# alias cc='claude-yolo --continue'
