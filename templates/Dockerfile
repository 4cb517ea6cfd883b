# A starting point for `image.dockerfile`. Copy it into your repository and add your own steps.
#
# agent-infra adds git, tmux, the agents and the rest on top of whatever this builds, so put only your project's
# needs here. The build's context is this file's folder. USER, ENTRYPOINT and CMD have no effect on a sandbox.

ARG NODE_MAJOR=22
FROM docker.io/library/node:${NODE_MAJOR}-bookworm-slim

# RUN apt-get update && apt-get install -y --no-install-recommends postgresql-client && rm -rf /var/lib/apt/lists/*

# The host's CAs, proxy and default npm registry apply to every RUN. With BuildKit or Podman, a step that needs your
# npm tokens can borrow them without leaving them in the image:
# RUN --mount=type=secret,id=npmrc,target=/root/.npmrc npm install --global @acme/cli
