import { claudeConfig, geminiConfig } from '../agent-configs.ts';
import { type Api, bearer, cloudName, MODEL, under } from './api.ts';
import { GEMINI_METHODS } from './gemini.ts';

const PLACE = String.raw`projects/\w[\w-]*/locations/\w[\w-]*/`;
const METHODS = `rawPredict|streamRawPredict|${GEMINI_METHODS}`;

function hostOf(region: string): string {
  if (region === 'global') return 'aiplatform.googleapis.com';
  return region.includes('-') ? `${region}-aiplatform.googleapis.com` : `aiplatform.${region}.rep.googleapis.com`;
}

export const vertex: Api = {
  keys: [],
  companions:
    /^((ANTHROPIC|GOOGLE)_VERTEX_\w+|CLOUD_ML_REGION|GOOGLE_CLOUD_(PROJECT|LOCATION)|GOOGLE_APPLICATION_CREDENTIALS|CLOUDSDK_\w+)$/,
  configs: [claudeConfig, geminiConfig],
  cloud: {
    cli: 'gcloud',
    switches: { 'claude-code': 'CLAUDE_CODE_USE_VERTEX', 'gemini-cli': 'GOOGLE_GENAI_USE_VERTEXAI' },
  },
  calls: [new RegExp(`^POST /v1(beta1)?/(${PLACE})?publishers/(anthropic|google)/models/${MODEL}:(${METHODS})$`)],
  async authorize(call, { key, variables, settings, mint }) {
    // Each CLI has variables of its own for the same things, and a user of both may set them apart.
    const choose = (claude: string, google: string): string | undefined =>
      call.path.includes('/publishers/anthropic/')
        ? (variables[claude] ?? variables[google])
        : (variables[google] ?? variables[claude]);
    const project = cloudName(
      settings.project ?? choose('ANTHROPIC_VERTEX_PROJECT_ID', 'GOOGLE_CLOUD_PROJECT'),
      'GOOGLE_CLOUD_PROJECT, or project under [credentials.vertex]',
    );
    const region = cloudName(
      settings.region ?? choose('CLOUD_ML_REGION', 'GOOGLE_CLOUD_LOCATION') ?? 'global',
      'the region',
    );
    const base =
      settings.base_url ?? choose('ANTHROPIC_VERTEX_BASE_URL', 'GOOGLE_VERTEX_BASE_URL') ?? `https://${hostOf(region)}`;
    // The token is good for every project of the user's, so the host says which one is called.
    const path = call.path.replace(
      new RegExp(`(${PLACE})?(?=publishers/)`),
      `projects/${project}/locations/${region}/`,
    );
    const url = under(base.replace(/\/v1(beta1)?\/?$/, ''), path, call.query);
    const token = key ?? (await mint(['gcloud', 'auth', 'application-default', 'print-access-token', '--quiet']));
    return { url, headers: bearer(token), secrets: [token] };
  },
};
