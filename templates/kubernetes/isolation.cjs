// Runs first in each pod, and knocks on the cluster's own API service, which answers any pod that no policy holds in.
// It sends no byte. The verdict goes to a file, for which the host waits before it sends anything.
const { renameSync, writeFileSync } = require('node:fs');
const { connect } = require('node:net');

const KNOCK_MS = 50;
/** Knocks without an answer that count as isolation: more once one was answered. They are counted, and not timed. */
const QUIET_KNOCKS = { atFirst: 6, afterAnswer: 40 };
/** Some networks take a moment to apply a policy to a new pod. */
const PATIENCE_MS = 5000;
/** Others take a moment to carry any packet, so the knocking goes on, and an answer then ends the pod. */
const WATCH_MS = 10000;

const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = process.env;
const file = process.argv[1];
const began = Date.now();
let quietNeeded = QUIET_KNOCKS.atFirst;
let isolated = false;

function report(verdict) {
  writeFileSync(`${file}.new`, `${verdict}\n`);
  renameSync(`${file}.new`, file);
  if (verdict !== 'isolated') process.exit();
  isolated = true;
  setTimeout(() => process.exit(), WATCH_MS);
}

function answered(socket) {
  socket.destroy();
  const finding = `it reached the API service at ${host}:${port}`;
  if (isolated) {
    console.error(`The network policy does not hold this pod in: ${finding}.`);
    process.kill(-1, 'SIGKILL');
    process.exit();
  }
  quietNeeded = QUIET_KNOCKS.afterAnswer;
  if (Date.now() - began > PATIENCE_MS) report(finding);
}

function knock() {
  if (!isolated && quietNeeded-- === 0) report('isolated');
  const socket = connect({ host, port }, () => answered(socket));
  // A policy drops packets or rejects them. Any other error says nothing of the network.
  socket.on('error', ({ code }) => {
    const blocked = /^E(CONNREFUSED|HOSTUNREACH|NETUNREACH|PERM|ACCES|TIMEDOUT)$/.test(code);
    if (!blocked && !isolated) report(`the attempt to connect failed with ${code}`);
  });
}

if (!host || !port) report('the cluster gave it no address of the API service to try');
knock();
setInterval(knock, KNOCK_MS);
