// Requests to the server.

export async function api(path, parameters = {}, method = "GET") {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value != null));
  let response;
  try {
    response = await fetch(`/api/${path}?${query}`, { method });
  } catch (cause) {
    throw new Error("The server does not answer; start semmem ui again.", { cause });
  }
  if (response.headers.get("content-type") !== "application/json") throw new Error(await response.text());
  const body = await response.json();
  if (!response.ok) throw new Error(body.error);
  return body;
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
