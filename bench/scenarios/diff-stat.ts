import { withTenChanged } from './checkpoint.ts';

export default withTenChanged('diff', ['--stat'], ({ files }: { files: unknown[] }) => files.length);
