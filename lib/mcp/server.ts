import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { installedBuild } from '../sandbox/package-files.ts';
import type { Access } from './access.ts';
import { execTool } from './tools/exec.ts';
import { listFilesTool, readFileTool, writeFileTool } from './tools/files.ts';
import { checkpointTool, diffTool } from './tools/review.ts';
import { createTool, listTool, removeTool } from './tools/sandboxes.ts';

const TOOLS = [
  ...[createTool, listTool, removeTool, execTool],
  ...[readFileTool, writeFileTool, listFilesTool, diffTool, checkpointTool],
];

const INSTRUCTIONS = `These tools run commands and change files in isolated sandboxes, each with its own branch of one git repository.
Call \`create\` first. Commit with git inside: commits reach that branch on the user's machine by themselves.
Only the user can merge, or change a sandbox's network and other settings. When you finish, tell them the branch.`;

/** Serves on stdin and stdout until stdin ends, which aborts the calls under way. Sandboxes stay. */
export function serveMcp(access: Access, onerror: (error: Error) => void): void {
  const makeServer = (): McpServer => {
    const identity = { name: 'agent-infra', version: installedBuild().version };
    const server = new McpServer(identity, { instructions: INSTRUCTIONS });
    for (const register of TOOLS) register(server, access);
    return server;
  };
  serveStdio(makeServer, { onerror });
}
