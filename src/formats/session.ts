import * as z from 'zod';

export const SESSION_VERSION = 1;

// Stored messages hold these two marks, so their words are part of the format.

/** Stands between tool results and a user's text: some models refuse the two in one message. */
export const PAUSE = '(I stopped here.)';
/** Stands before a summary in the message that replaces a history. */
export const SUMMARY_FOLLOWS =
  'You have worked on this already, and the conversation grew too long to keep. Go on from this summary:';

/** With `image`, the text stands in for the image that is stored beside the session under that digest. */
const Text = z.object({
  text: z.string(),
  image: z
    .string()
    .regex(/^[0-9a-f]{64}$/)
    .optional(),
});
export type StoredText = z.infer<typeof Text>;

export const StoredImage = z.object({ version: z.literal(1), format: z.enum(['png', 'jpeg']), base64: z.string() });

const StoredCallBlock = z.object({ toolUse: z.object({ toolUseId: z.string(), name: z.string(), input: z.json() }) });
const StoredResultBlock = z.object({
  toolResult: z.object({ toolUseId: z.string(), status: z.enum(['success', 'error']), content: z.array(Text) }),
});

/** A message in the shape of Bedrock's Converse API, whichever provider wrote it. */
export const StoredMessage = z.object({
  role: z.enum(['user', 'assistant']),
  content: z.array(z.union([Text, StoredCallBlock, StoredResultBlock])),
});
export type StoredMessage = z.infer<typeof StoredMessage>;

/** What an agent remembers between runs. */
export const StoredSession = z.object({
  version: z.literal(SESSION_VERSION),
  repository: z.string(),
  /** The fork whose pull request the session is about, or null. */
  fork: z.string().nullable(),
  session_id: z.string(),
  /** Random for each run, so that a run can tell its own write from another's. */
  writer: z.string(),
  untrusted_input: z.boolean(),
  /** The keys of the Task's passages that the model has been given. */
  seen: z.array(z.string()),
  notebooks: z.array(z.object({ name: z.string(), text: z.string() })),
  /** The run that wrote this, and what it had queued. A session is saved before any of that is sent. */
  last_run: z.object({ id: z.string(), queued: z.array(z.string()) }).optional(),
  messages: z.array(StoredMessage),
});
export type StoredSession = z.infer<typeof StoredSession>;
