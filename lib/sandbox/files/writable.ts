import { PassThrough, Writable } from 'node:stream';

/** A stream whose bytes go to `write`, which finishes when that does, and fails when that does. */
export function writableFor(write: (content: AsyncIterable<Buffer>) => Promise<void>): Writable {
  const content = new PassThrough();
  const writable = new Writable({
    // A failure is reported with its cause, below.
    write: (chunk, _encoding, done) => void content.write(chunk, (error) => error || done()),
    final(done) {
      content.end();
      written.then(() => done(), done);
    },
    destroy(error, done) {
      content.destroy();
      done(error);
    },
  });
  const written = write(content);
  written.catch((error) => writable.destroy(error));
  return writable;
}
