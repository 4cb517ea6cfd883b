// As much of the API's objects as is read here.

export interface Metadata {
  name: string;
  uid: string;
  deletionTimestamp?: string;
}

interface Cause {
  reason?: string;
  message?: string;
}

export interface Pod {
  metadata: Metadata;
  spec: { nodeName?: string };
  status: Cause & {
    phase: 'Pending' | 'Running' | 'Succeeded' | 'Failed' | 'Unknown';
    conditions?: (Cause & { type: string; status: string })[];
    containerStatuses?: { name: string; state: { waiting?: Cause; terminated?: Cause & { exitCode: number } } }[];
  };
}

export interface Claim {
  metadata: Metadata;
  status: { phase: string };
}

export interface ClusterEvent extends Cause {
  type: 'Normal' | 'Warning';
  involvedObject: { uid: string; fieldPath?: string };
}

export interface Selector {
  matchLabels?: Record<string, string>;
  matchExpressions?: { key: string; operator: string; values?: string[] }[];
}

export interface NetworkPolicy {
  metadata: Metadata;
  spec: { podSelector: Selector; policyTypes: string[]; egress?: unknown[] };
}
