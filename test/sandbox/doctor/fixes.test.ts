import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { findFixes, fixesFor, fixLine } from '../../../lib/sandbox/doctor/fixes.ts';
import { bareMachine, printInfo } from '../backends/stand-ins.ts';

const auto = { backend: 'auto' } as const;
const lines = async (config = auto) => (await findFixes(config)).map(fixLine);

function actAs(uid: number) {
  const spy = vi.spyOn(process, 'getuid').mockReturnValue(uid);
  onTestFinished(() => spy.mockRestore());
}

describe.runIf(process.platform === 'linux')('on Linux', () => {
  test.each([
    ['apt-get', 'sudo apt-get update && sudo apt-get install -y bubblewrap'],
    ['dnf', 'sudo dnf install -y bubblewrap'],
    ['pacman', 'sudo pacman -S --needed --noconfirm bubblewrap'],
  ])('installs bubblewrap with %s', async (manager, line) => {
    const { program, calls } = bareMachine();
    program(manager);
    actAs(1500);
    expect(await lines()).toEqual([]);
    program('sudo');
    expect(await lines()).toEqual([line]);
    expect(calls()).toEqual([]);
  });

  test('needs no sudo as root, and installs only a backend that the settings allow', async () => {
    bareMachine().program('apk');
    actAs(0);
    expect(await lines()).toEqual(['apk add bubblewrap']);
    expect(await lines({ backend: 'podman' })).toEqual(['apk add podman']);
    expect(await lines({ backend: 'docker' })).toEqual([]);
    expect(await lines({ backend: 'podman', engine: 'my-podman' })).toEqual([]);
  });

  test('under AppArmor, offers Podman before a profile, and a profile only for a bwrap of the system', async () => {
    const { program, bin } = bareMachine();
    program('apt-get');
    actAs(0);
    process.env.PATH = `${bin}:/usr/bin`;
    const blocked = { podman: 'ENGINE_MISSING', bubblewrap: 'APPARMOR_REFUSED' };
    const [podman, profile] = await fixesFor(blocked);
    expect(fixLine(podman)).toContain('install -y podman catatonit');
    expect(fixLine(profile)).toMatch(/\/usr\/bin\/bwrap flags=\(unconfined\) { userns, }.* && apparmor_parser/);
    expect(profile.relaxesSecurity).toBe(true);
    program('bwrap');
    expect(await fixesFor(blocked)).toEqual([podman]);
  });
});

test('starts the stopped Colima that the client points at', async () => {
  const { world, program, listen } = bareMachine();
  program('docker', printInfo());
  program('colima', `echo '{"name":"default","status":"Running"}'; echo '{"name":"work","status":"Stopped"}'`);
  expect(await lines()).toEqual([]);
  process.env.DOCKER_HOST = `unix://${world.home}/.colima/default/docker.sock`;
  expect(await lines()).toEqual([]);
  process.env.DOCKER_HOST = `unix://${world.home}/.colima/work/docker.sock`;
  expect(await lines()).toEqual(['colima start work']);
  await listen(join(world.home, '.colima/work/docker.sock'));
  expect(await lines()).toEqual([]);
});
