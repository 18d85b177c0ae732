// Requests to the server.

export const queryOf = (parameters) => new URLSearchParams(Object.entries(parameters).filter(([, value]) => value != null));

export async function api(path, parameters = {}, method = "GET", body = undefined) {
  const namespace = new URLSearchParams(location.search).get("namespace");
  let response;
  try {
    // Relative, since the page's own path holds the token.
    response = await fetch(`api/${path}?${queryOf({ namespace, ...parameters })}`, { method, body });
  } catch (cause) {
    throw new Error("The server does not answer; start semmem ui again.", { cause });
  }
  if (response.headers.get("content-type") !== "application/json") throw new Error(await response.text());
  const reply = await response.json();
  if (!response.ok) throw Object.assign(new Error(reply.error), { status: response.status });
  return reply;
}

// Runs `work` once at a time. Calls that come meanwhile cause one more run, so the last one wins.
export function oneAtATime(work) {
  let wanted = false;
  let running = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    try {
      while (wanted) {
        wanted = false;
        await work();
      }
    } finally {
      running = false;
    }
  };
}
