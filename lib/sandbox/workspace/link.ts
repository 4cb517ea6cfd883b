import { existsSync } from 'node:fs';
import type { FeatureLink } from '../broker/features.ts';
import type { Link } from '../broker/link.ts';
import type { SandboxRecord } from '../records/record.ts';
import { shellQuote } from '../shared/text.ts';
import { unfinishedFile } from './files.ts';

export function unfinishedWarning(record: SandboxRecord): string[] {
  const warning = `The setup has not finished. Run \`ai sandbox setup ${shellQuote(record.branch)}\`.`;
  return existsSync(unfinishedFile(record)) ? [warning] : [];
}

export function workspaceLink(link: Link): FeatureLink {
  return {
    services: {
      'setup.stock'({ entry }: { entry: string }): void {
        const { cache_size } = link.record.config.workspace;
        import('./copies.ts').then(({ stockLater }) => stockLater(entry, cache_size)).catch(console.error);
      },
    },
    warnings: () => unfinishedWarning(link.record),
  };
}
