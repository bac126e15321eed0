// Requests to the daemon. A frozen daemon accepts connections, so each has a deadline.

const TIMEOUT_MS = 4000;

// The reply, or null when the daemon has no such thing.
export async function get(what, asset) {
  const query = asset === undefined ? "" : `?${new URLSearchParams({ asset })}`;
  // Built from the origin, since fetch refuses an address that inherits a password.
  const url = new URL(`api/${what}${query}`, location.origin + location.pathname);
  const reply = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (reply.status === 404) return null;
  if (!reply.ok) throw new Error(`HTTP ${reply.status}`);
  return reply;
}

// Draws the daemon's picture on a canvas, and returns the reply's headers.
export async function getPicture(what, asset, canvas) {
  const reply = await get(what, asset);
  if (!reply) return null;
  const bitmap = await createImageBitmap(await reply.blob());
  canvas.width = bitmap.width;
  canvas.height = bitmap.height;
  canvas.getContext("2d").drawImage(bitmap, 0, 0);
  bitmap.close();
  return reply.headers;
}
