#!/bin/sh
# activity working|waiting <agent>: tells the host what an agent is doing. It is silent and never fails, to suit any hook.
[ -n "$AGENT_INFRA_HEADLESS" ] || { echo "$*" >/tmp/.agent-infra/activity/state; } 2>/dev/null
exit 0
