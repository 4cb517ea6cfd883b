/**
 * System calls that no namespace confines, and that container engines refuse too. Above all the kernel's keyrings,
 * which hold the user's Kerberos tickets and disk keys: add_key, request_key, keyctl; then bpf, perf_event_open,
 * userfaultfd, syslog, and io_uring_setup.
 */
const ARCHITECTURES: Record<string, { audit: number; refused: number[] }> = {
  x64: { audit: 0xc000003e, refused: [248, 249, 250, 321, 298, 323, 103, 425] },
  arm64: { audit: 0xc00000b7, refused: [217, 218, 219, 280, 241, 282, 116, 425] },
};

const LOAD = 0x20;
const JUMP_IF_EQUAL = 0x15;
const JUMP_IF_AT_LEAST = 0x35;
const RETURN = 0x06;
const ALLOW = 0x7fff0000;
const FAIL_WITH_ENOSYS = 0x00050000 | 38;
const X32_CALLS = 0x40000000;

type Instruction = [code: number, ifTrue: number, ifFalse: number, operand: number];

/** A classic BPF program for `bwrap --seccomp`, or `undefined` on a processor whose numbers are not listed. */
export function seccompFilter(): Buffer | undefined {
  const architecture = ARCHITECTURES[process.arch];
  if (!architecture) return undefined;
  const { audit, refused } = architecture;
  const program: Instruction[] = [
    // The 32-bit interfaces number their calls differently, so they are refused whole.
    [LOAD, 0, 0, 4],
    [JUMP_IF_EQUAL, 0, refused.length + 3, audit],
    [LOAD, 0, 0, 0],
    [JUMP_IF_AT_LEAST, refused.length + 1, 0, X32_CALLS],
    ...refused.map((call, index): Instruction => [JUMP_IF_EQUAL, refused.length - index, 0, call]),
    [RETURN, 0, 0, ALLOW],
    [RETURN, 0, 0, FAIL_WITH_ENOSYS],
  ];
  const bytes = Buffer.alloc(program.length * 8);
  for (const [index, [code, ifTrue, ifFalse, operand]] of program.entries()) {
    bytes.writeUInt16LE(code, index * 8);
    bytes.writeUInt8(ifTrue, index * 8 + 2);
    bytes.writeUInt8(ifFalse, index * 8 + 3);
    bytes.writeUInt32LE(operand, index * 8 + 4);
  }
  return bytes;
}
