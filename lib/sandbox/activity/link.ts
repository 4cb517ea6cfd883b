import type { FeatureLink } from '../broker/features.ts';
import type { Link } from '../broker/link.ts';
import { Tracker } from './tracker.ts';
import { UsageFeed } from './usage-feed.ts';

/** Follows what a sandbox's agent is doing, and what the sandbox uses. */
export function activityLink(link: Link): FeatureLink {
  const tracker = new Tracker(link);
  const feed = new UsageFeed(link.channel);
  return {
    insideServices: { 'activity.changed': (params) => tracker.hear(params) },
    onModelCall: (request) => tracker.modelCall(request),
    activity: () => tracker.activity,
    usage: () => feed.read(),
    close() {
      tracker.close();
      feed.close();
    },
  };
}
