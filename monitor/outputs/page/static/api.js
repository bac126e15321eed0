// Requests to the daemon. A frozen daemon accepts connections, so each has a deadline.

const TIMEOUT_MS = 4000;
const ACTION_TIMEOUT_MS = 30_000;

export class Refusal extends Error {
  constructor(status, text) {
    super(text);
    this.status = status;
  }
}

// Built from the origin, since fetch refuses an address that inherits a password.
export function address(what, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== null);
  return new URL(`api/${what}?${new URLSearchParams(given)}`, location.origin + location.pathname).href;
}

// A browser may be set to refuse storage. An operator then stays signed in until a reload.
let token = "";
try {
  token = localStorage.getItem("operator") ?? "";
} catch {}

export function keepToken(newest) {
  token = newest;
  try {
    localStorage.setItem("operator", token);
  } catch {}
}

async function send(url, timeout, options) {
  const headers = { "X-Operator": token };
  const reply = await fetch(url, { ...options, headers, signal: AbortSignal.timeout(timeout) });
  if (!reply.ok) throw new Refusal(reply.status, await reply.text());
  return reply;
}

// The reply, or null when the daemon has no such thing.
export const get = (what, query) =>
  send(address(what, query), TIMEOUT_MS).catch((error) =>
    error.status === 404 ? null : Promise.reject(error),
  );

export const getJson = async (what, query) => (await get(what, query))?.json();

export const post = async (what, body = {}) =>
  (await send(address(what), ACTION_TIMEOUT_MS, { method: "POST", body: JSON.stringify(body) })).json();

// A picture, with what the daemon says of its scale.
export async function getPicture(what, query) {
  const reply = await get(what, query);
  return (
    reply && {
      bitmap: await createImageBitmap(await reply.blob()),
      ...JSON.parse(reply.headers.get("X-Picture")),
    }
  );
}

export const refreshNow = () => dispatchEvent(new Event("refresh"));
