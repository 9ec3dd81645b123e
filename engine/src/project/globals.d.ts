// What every Holdline script can use. Written by `holdline types`.

/** A conversation of this work item. Pass it on to another tool's Conversation input. */
type Conversation = string & { readonly conversation: unique symbol };

interface Attachment {
  name: string;
  contentType: string;
  base64: string;
}

interface TranscriptEntry {
  id: string;
  from: "agent" | "person";
  body: string;
  /** An ISO 8601 time. */
  at: string;
  attachments: Attachment[];
  /** The JSON Schema that was sent, or the values that were submitted. */
  form: Record<string, any> | null;
}

interface Outgoing {
  action?: "send";
  body: string;
  /** For email. */
  addRecipientEmails?: string[] | null;
  /** For email. */
  subject?: string | null;
  attachments?: Attachment[];
}

/** "12h", or milliseconds. With no reply by then, the wait gives `null`. */
type Timeout = string | number;

interface SendTool {
  /** Sends a form, and pauses until it is submitted or the person types a reply. */
  (question: Outgoing & { waitMode: "waitForReply"; form: object; timeout?: Timeout }): Promise<Record<string, any> | string | null>;
  /** Sends a question, and pauses until the reply or the timeout. */
  (question: Outgoing & { waitMode: "waitForReply"; timeout: Timeout }): Promise<string | null>;
  /** Sends a question, and pauses until the reply. */
  (question: Outgoing & { waitMode: "waitForReply" }): Promise<string>;
  /** Sends a message and goes on. */
  (message: Outgoing & { waitMode?: "doNotWait"; form?: object }): Promise<null>;
  /** Sends nothing, and takes the oldest message that has answered nothing, or else the next. */
  (wait: { action: "wait"; timeout?: Timeout }): Promise<string | null>;
}

declare var console: Record<"log" | "info" | "warn" | "error" | "debug", (...values: any[]) => void>;

/** Durable: it costs no memory while it waits, and survives restarts. */
declare function setTimeout(callback: (...args: any[]) => void, milliseconds?: number, ...args: any[]): number;
/** Durable. After downtime it fires once. */
declare function setInterval(callback: (...args: any[]) => void, milliseconds?: number, ...args: any[]): number;
declare function clearTimeout(id: number | undefined): void;
declare function clearInterval(id: number | undefined): void;
declare function queueMicrotask(callback: () => void): void;
declare function atob(base64: string): string;
declare function btoa(binary: string): string;

declare var crypto: {
  randomUUID(): string;
  getRandomValues<T extends ArrayBufferView>(array: T): T;
};
