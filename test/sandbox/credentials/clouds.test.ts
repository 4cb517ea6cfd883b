import { createHash, createHmac } from 'node:crypto';
import { beforeEach, expect, test } from 'vitest';
import { reply, startGateway, startVendors } from './mocks.ts';

const vendors = await startVendors();
const ok = vendors.answer;
beforeEach(() => void Object.assign(vendors, { answer: ok, seen: [] }));

/** Checks a signature as AWS does, from the request as it arrived. */
function isSignedWith(secret, { method, url, headers, body }) {
  const [, scope, names, signature] = /Credential=\w+\/(\S+), SignedHeaders=(\S+), Signature=(\w+)/.exec(
    headers.authorization,
  );
  const sha = (data) => createHash('sha256').update(data).digest('hex');
  const path = new URL(url).pathname.split('/').map(encodeURIComponent).join('/');
  const lines = names.split(';').map((name) => `${name}:${headers[name]}`);
  const canonical = [method, path, '', ...lines, '', names, sha(body)].join('\n');
  const toSign = ['AWS4-HMAC-SHA256', headers['x-amz-date'], scope, sha(canonical)].join('\n');
  const steps = [...scope.split('/'), toSign];
  const expected = steps.reduce((key, step) => createHmac('sha256', key).update(step).digest(), `AWS4${secret}`);
  return scope.endsWith('/us-east-1/bedrock/aws4_request') && expected.toString('hex') === signature;
}

const BEDROCK = { CLAUDE_CODE_USE_BEDROCK: '1', AWS_REGION: 'us-east-1' };
const STATIC = { AWS_ACCESS_KEY_ID: 'MADEUP', AWS_SECRET_ACCESS_KEY: 'made-up', AWS_SESSION_TOKEN: 'made-up-session' };

test.each([
  'us.anthropic.claude-opus-4-5-20251101-v1:0',
  'arn:aws:bedrock:us-east-1:000000000000:application-inference-profile%2Fabc',
])('Bedrock: a call to %s is signed on the host', async (model) => {
  const { call } = await startGateway(vendors, { ...BEDROCK, ...STATIC });
  expect((await call(`/bedrock/model/${model}/invoke-with-response-stream`, { body: '{"é":1}' })).status).toBe(200);
  const [seen] = vendors.seen;
  expect(seen.url).toBe(`https://bedrock-runtime.us-east-1.amazonaws.com/model/${model}/invoke-with-response-stream`);
  expect(seen.headers['x-amz-security-token']).toBe('made-up-session');
  expect([isSignedWith('made-up', seen), isSignedWith('another', seen)]).toEqual([true, false]);
});

test("Bedrock: a profile's session comes from the AWS CLI, again once it expires, and is never echoed", async () => {
  const { call, program } = await startGateway(vendors, STATIC, { bedrock: { region: 'us-east-1', profile: 'work' } });
  const session = '{"AccessKeyId":"MADEUP","SecretAccessKey":"secret%s","SessionToken":"made-up-session"}';
  const runs = program('aws', `printf '${session}' $(wc -l < aws.log)`);
  vendors.answer = (seen, res) => reply(res, isSignedWith('secret2', seen) ? 400 : 403, seen.headers);
  const answer = await call('/bedrock/model/m/invoke');
  expect(answer).toMatchObject({ status: 400, body: expect.stringContaining('"x-amz-security-token":"****') });
  expect(runs()).toEqual(Array(2).fill('configure export-credentials --format=process --profile=work'));
});

test('Bedrock: an API key is sent as it is', async () => {
  const { call } = await startGateway(vendors, { ...BEDROCK, AWS_BEARER_TOKEN_BEDROCK: 'made-up' });
  await call('/bedrock/model/m/converse');
  expect(vendors.seen).toMatchObject([{ headers: { authorization: 'Bearer made-up' } }]);
});

test("Vertex: gcloud's token is used for the host's project and region, whatever the sandbox names", async () => {
  const env = { CLAUDE_CODE_USE_VERTEX: '1', ANTHROPIC_VERTEX_PROJECT_ID: 'mine', CLOUD_ML_REGION: 'us-east5' };
  const { call, program } = await startGateway(vendors, { ...env, GOOGLE_CLOUD_LOCATION: 'global' });
  const runs = program('gcloud', 'echo made-up-token');
  await call('/vertex/v1/projects/other/locations/x/publishers/anthropic/models/opus@1:streamRawPredict');
  await call('/vertex/v1beta1/publishers/google/models/flash:streamGenerateContent?alt=sse');
  expect(vendors.seen.map(({ url }) => url)).toEqual([
    'https://us-east5-aiplatform.googleapis.com/v1/projects/mine/locations/us-east5/publishers/anthropic/models/opus@1:streamRawPredict',
    'https://aiplatform.googleapis.com/v1beta1/projects/mine/locations/global/publishers/google/models/flash:streamGenerateContent?alt=sse',
  ]);
  expect(vendors.seen[1].headers.authorization).toBe('Bearer made-up-token');
  expect(runs()).toEqual(['auth application-default print-access-token --quiet']);
});

test("Azure: a resource's key, or else a token from the Azure CLI", async () => {
  const env = {
    CLAUDE_CODE_USE_FOUNDRY: '1',
    ANTHROPIC_FOUNDRY_RESOURCE: 'mine',
    ANTHROPIC_FOUNDRY_API_KEY: 'made-up',
  };
  await (await startGateway(vendors, env)).call('/azure/anthropic/v1/messages');
  const { call, program } = await startGateway(vendors, {}, { azure: { base_url: 'https://ai.corp.test/openai/v1' } });
  const runs = program('az', 'echo made-up-token');
  await call('/azure/openai/v1/responses');
  expect(vendors.seen).toMatchObject([
    { url: 'https://mine.services.ai.azure.com/anthropic/v1/messages', headers: { 'x-api-key': 'made-up' } },
    { url: 'https://ai.corp.test/openai/v1/responses', headers: { authorization: 'Bearer made-up-token' } },
  ]);
  expect(runs()).toEqual([expect.stringContaining('get-access-token --resource=https://cognitiveservices.azure.com')]);
});

test("a cloud's credential is used only once that cloud is chosen, and only for model calls", async () => {
  const unchosen = await startGateway(vendors, { ...STATIC, AWS_REGION: 'us-east-1' });
  expect((await unchosen.call('/bedrock/model/m/invoke')).status).toBe(401);
  const settings = { vertex: { project: 'mine', key_command: 'echo t' }, azure: { key_command: 'echo t' } };
  const { call } = await startGateway(vendors, { ...BEDROCK, ...STATIC }, settings);
  const refused = [
    '/bedrock/async-invoke',
    '/bedrock/model/m%2F..%2F..%2Fguardrail/invoke',
    '/vertex/v1/projects/mine/locations/global/customJobs',
    '/vertex/v1/projects/../locations/../publishers/google/models/m:generateContent',
    '/azure/openai/v1/files',
  ];
  for (const path of refused) expect((await call(path)).status, path).toBe(403);
  expect(vendors.seen).toEqual([]);
});

test.each([
  [undefined, 'no value for AWS_REGION'],
  ['x.corp.test/', 'malformed value for AWS_REGION'],
])('a region of %s is named as the cause', async (region, cause) => {
  const { call } = await startGateway(vendors, { ...BEDROCK, ...STATIC, AWS_REGION: region });
  expect(await call('/bedrock/model/m/invoke')).toMatchObject({ status: 400, body: expect.stringContaining(cause) });
});
