// The system call filter of every session, as a classic BPF program for bubblewrap's --seccomp.
import { constants } from 'node:os';

const { EAFNOSUPPORT, ENOSYS, EPERM } = constants.errno;

const SYSCALLS = {
  x64: { arch: 0xc000003e, socket: 41, clone: 56, unshare: 272, keyring: [248, 249, 250] },
  arm64: { arch: 0xc00000b7, socket: 198, clone: 220, unshare: 97, keyring: [217, 218, 219] },
};
/** The same on both. A filter cannot read the arguments of either, and programs fall back where they are absent. */
const IO_URING = [425, 426, 427];
const CLONE3 = 435;
const FIRST_X32_SYSCALL = 0x40000000;

const CLONE_NEWUSER = 0x10000000;
/** Reaches the hypervisor from any network namespace. */
const AF_VSOCK = 40;

/** Offsets in `struct seccomp_data`. */
const [NUMBER, ARCH, FIRST_ARGUMENT] = [0, 4, 16];
const [EQUALS, AT_LEAST, HAS_BITS] = [0x15, 0x35, 0x45];

type Instruction = [code: number, skipIfTrue: number, skipIfFalse: number, value: number];

const load = (offset: number): Instruction => [0x20, 0, 0, offset];
const ALLOW: Instruction = [0x06, 0, 0, 0x7fff0000];
const fail = (errno: number): Instruction => [0x06, 0, 0, 0x00050000 | errno];
const when = (test: number, value: number, ...then: Instruction[]): Instruction[] => [
  [test, 0, then.length, value],
  ...then,
];
const failIfArgument = (syscall: number, test: number, value: number, errno: number) =>
  when(EQUALS, syscall, load(FIRST_ARGUMENT), ...when(test, value, fail(errno)), ALLOW);

/** No new user namespaces, io_uring, kernel keyring or vsock. Undefined on a platform that it does not know. */
export function seccompFilter(): Buffer | undefined {
  if (process.platform !== 'linux' || (process.arch !== 'x64' && process.arch !== 'arm64')) return undefined;
  const { arch, socket, clone, unshare, keyring } = SYSCALLS[process.arch];
  const native = [
    load(NUMBER),
    ...when(AT_LEAST, FIRST_X32_SYSCALL, fail(ENOSYS)),
    ...[CLONE3, ...IO_URING, ...keyring].flatMap((syscall) => when(EQUALS, syscall, fail(ENOSYS))),
    ...[clone, unshare].flatMap((syscall) => failIfArgument(syscall, HAS_BITS, CLONE_NEWUSER, EPERM)),
    ...failIfArgument(socket, EQUALS, AF_VSOCK, EAFNOSUPPORT),
    ALLOW,
  ];
  const program = [load(ARCH), ...when(EQUALS, arch, ...native), fail(ENOSYS)];
  const bytes = Buffer.alloc(program.length * 8);
  for (const [index, [code, skipIfTrue, skipIfFalse, value]] of program.entries()) {
    bytes.writeUInt16LE(code, index * 8);
    bytes.set([skipIfTrue, skipIfFalse], index * 8 + 2);
    bytes.writeUInt32LE(value, index * 8 + 4);
  }
  return bytes;
}
