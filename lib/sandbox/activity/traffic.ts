/** A pause between two calls that is shorter than this is part of one turn. */
const QUIET_MS = 3000;
/** A tool that the user interrupted is followed by no call. */
const TOOL_MS = 10 * 60_000;
/** How each API's reply asks for a tool. Quotes in the model's own text are escaped, and so do not match. */
const TOOL_CALL =
  /"type": ?"(?:tool_use|function_call|custom_tool_call|local_shell_call)"|"functionCall": ?\{|"tool_calls": ?\[\s*\{/;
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
  /** The size of the request whose reply asked for a tool, until the conversation goes on. */
  #awaitingTool = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly onChange: () => void) {}

  begin(requestBytes: number): ModelCall {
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
        // A conversation grows, so a much smaller request is an aside, such as one for a title.
        if (asksForTool) this.#awaitingTool = Math.max(1, requestBytes);
        else if (requestBytes > this.#awaitingTool / 2) this.#awaitingTool = 0;
        if (--this.#calls > 0) return;
        this.#timer = setTimeout(() => this.reset(), this.#awaitingTool ? TOOL_MS : QUIET_MS).unref();
      },
    };
  }

  reset(): void {
    clearTimeout(this.#timer);
    this.#awaitingTool = 0;
    this.#set(false);
  }

  #set(working: boolean): void {
    if (working === this.working) return;
    this.working = working;
    this.onChange();
  }
}
