/** A pause between two calls that is shorter than this is part of one turn. */
const QUIET_MS = 3000;
/** A tool that the user interrupted is followed by no call. */
const TOOL_MS = 10 * 60_000;
/** How each API's reply asks for a tool. Quotes in the model's own text are escaped, and so do not match. */
const TOOL_CALL =
  /"type": ?"(?:tool_use|function_call|custom_tool_call|local_shell_call)"|"functionCall": ?\{|"tool_calls": ?\[\s*\{/;
const TOOL_RESULTS = ['"tool_result"', '_call_output"', '"functionResponse"', '"tool_call_id"'];
const OVERLAP = 48;

/** One model call, as the gateway sees it. */
export interface ModelCall {
  reply(text: string): void;
  end(): void;
}

/** Tells from an agent's model calls whether it is at work: during one, and while a tool that one asked for runs. */
export class Traffic {
  working = false;
  #calls = 0;
  /** The replies that asked for a tool and have had no result yet. Subagents have their own. */
  #tools = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly onChange: () => void) {}

  begin(request: Buffer): ModelCall {
    // An aside, such as a request for a title, holds no result.
    if (this.#tools > 0 && TOOL_RESULTS.some((mark) => request.includes(mark))) this.#tools--;
    this.#calls++;
    clearTimeout(this.#timer);
    this.#set(true);
    let [tail, asksForTool] = ['', false];
    return {
      reply(text) {
        asksForTool ||= TOOL_CALL.test(tail + text);
        tail = (text.length < OVERLAP ? tail + text : text).slice(-OVERLAP);
      },
      end: () => {
        if (asksForTool) this.#tools++;
        if (--this.#calls > 0) return;
        this.#timer = setTimeout(() => this.reset(), this.#tools ? TOOL_MS : QUIET_MS).unref();
      },
    };
  }

  reset(): void {
    clearTimeout(this.#timer);
    this.#tools = 0;
    this.#set(false);
  }

  #set(working: boolean): void {
    if (working === this.working) return;
    this.working = working;
    this.onChange();
  }
}
